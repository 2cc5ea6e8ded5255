requirements: [code.dependency.invalid, manifest.errors, manifest.reserved]
why: A pattern for every code would take in the engine's.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: ["*"], actions: {look: {effect: read}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
