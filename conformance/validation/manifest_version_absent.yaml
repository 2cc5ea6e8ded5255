requirements: [code.dependency.invalid, manifest.identity]
why: A manifest has no version.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
