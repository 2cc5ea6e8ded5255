requirements: [code.dependency.conflict, catalog.owner_conflict]
why: Two files have the namespace.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
files:
  connectors/bank.yaml: "{connector: bank, version: 1.0.0, actions: {look: {effect: read}}}"
  connectors/bank.yml: "{connector: bank, version: 1.1.0, actions: {look: {effect: read}}}"
expect: [dependency.conflict]
expect_results: {resolved: invalid}
