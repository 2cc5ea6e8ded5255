requirements: [catalog.path, catalog.search]
why: The file that uses names is taken in place of the one in connectors.
workfile:
  uses: {bank: {path: vendor/bank.yaml}}
  steps: [{id: a, action: bank.look}]
files:
  vendor/bank.yaml: "{connector: bank, version: 2.0.0, actions: {look: {effect: read}}}"
  connectors/bank.yaml: "{connector: bank, version: 1.0.0}"
expect: []
