requirements: [catalog.selected]
why: The suite's connector is selected by its version.
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: selected
    version: 1.0.0
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
