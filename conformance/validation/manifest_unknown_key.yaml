requirements: [code.dependency.invalid, manifest.invalid]
why: A manifest's unknown key is not the document's.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, vendor: acme, actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
