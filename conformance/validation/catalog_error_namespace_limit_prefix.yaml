requirements: [code.dependency.invalid, manifest.reserved]
why: A manifest declares a pattern in the engine's namespace limit.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: [limit.*], actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
