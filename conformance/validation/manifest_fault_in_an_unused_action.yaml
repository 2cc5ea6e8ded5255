requirements: [code.dependency.invalid, manifest.invalid, manifest.arguments]
why: An action that no step uses has an unknown type.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read}, pay: {effect: write, arguments: {n: money}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
