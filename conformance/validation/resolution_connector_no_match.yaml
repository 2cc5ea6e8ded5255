requirements: [code.dependency.no_match, catalog.no_match]
why: No version of the connector meets the constraints.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: no_match
expect: [dependency.no_match]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}
