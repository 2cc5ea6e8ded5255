requirements: [code.dependency.invalid, manifest.reserved, manifest.namespace_boundary]
why: A pattern lies deep within a reserved namespace.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: [flow.bank.*], actions: {look: {effect: read}}}
expect: [dependency.invalid]
