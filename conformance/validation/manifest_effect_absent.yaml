requirements: [code.dependency.invalid, manifest.effect]
why: An action has no effect.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {result: int}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
