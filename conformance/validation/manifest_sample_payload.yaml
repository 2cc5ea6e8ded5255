requirements: [code.dependency.invalid, manifest.triggers]
why: A trigger's sample has the wrong type.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read}}, triggers: {paid: {payload: int, sample: {payload: [1]}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
