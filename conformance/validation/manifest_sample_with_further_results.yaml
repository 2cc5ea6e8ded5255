requirements: [manifest.samples, manifest.result]
why: A sample's result may have more keys than its type, and be in a file beside the manifest.
workfile:
  steps: [{id: a, action: bank.look}]
files:
  connectors/bank.yaml: |
    connector: bank
    version: 1.0.0
    actions: {look: {effect: read, result: {fields: {n: int}}, sample: look/one.yaml}}
  connectors/look/one.yaml: "result: {n: 1, more: true}"
expect: []
