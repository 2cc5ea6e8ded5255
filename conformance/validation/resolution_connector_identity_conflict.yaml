requirements: [code.dependency.conflict, catalog.identity_conflict]
why: One version of the connector has two contents.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: identity_conflict
expect: [dependency.conflict]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}
