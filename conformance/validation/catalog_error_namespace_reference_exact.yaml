requirements: [code.dependency.invalid, manifest.reserved]
why: A manifest declares a code in the engine's namespace reference.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read, errors: [reference.closed]}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
