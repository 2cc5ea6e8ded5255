requirements: [manifest.vendor_codes]
why: The codes of built-in connectors are not reserved.
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, errors: [http.status, shell.*], actions: {look: {effect: read}}}
expect: []
