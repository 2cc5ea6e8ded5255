requirements: [code.dependency.invalid, manifest.idempotency]
why: An idempotency is none of the three.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: write, idempotency: mostly}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
