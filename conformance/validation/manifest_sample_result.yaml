requirements: [code.dependency.invalid, manifest.samples]
why: The second sample's result has the wrong type.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read, result: int, samples: [{result: 1}, {result: [1]}]}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
