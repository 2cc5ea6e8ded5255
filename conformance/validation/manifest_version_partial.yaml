requirements: [code.dependency.invalid, manifest.identity]
why: A version lacks its third number.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: "1.0", actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
