requirements: [catalog.selected, catalog.pin]
why: The selected connector has the expected digest.
workfile:
  steps: [{id: a, action: lab.look}]
resolution:
  - kind: connector
    namespace: lab
    outcome: selected
    version: 1.0.0
    digest: sha256:44b09cd305aeae1e54dc4ae3f20b621498f1b252b5b3251262575daf645621c8
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
