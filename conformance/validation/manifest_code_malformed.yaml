requirements: [code.dependency.invalid, manifest.errors]
why: A code has no namespace.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: [closed], actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
