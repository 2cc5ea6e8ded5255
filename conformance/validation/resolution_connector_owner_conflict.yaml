requirements: [code.dependency.conflict, catalog.owner_conflict]
why: The namespace of the connector has two owners.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: owner_conflict
expect: [dependency.conflict]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}
