requirements: [code.dependency.invalid, manifest.scopes]
why: An action needs a scope that its manifest does not list.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, scopes: [accounts], actions: {look: {effect: read, scopes: [loans]}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
