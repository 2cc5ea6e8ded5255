requirements: [manifest.vendor_codes, manifest.errors]
why: A connector declares codes outside its own namespace.
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: [acme.closed], actions: {look: {effect: read, errors: [swift.*]}}}
expect: []
