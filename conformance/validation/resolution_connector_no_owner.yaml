requirements: [code.dependency.no_owner, catalog.no_owner]
why: The record replaces the suite's connector, so nothing owns the namespace.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: no_owner
expect: [dependency.no_owner]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}
