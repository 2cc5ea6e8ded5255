requirements: [catalog.search, catalog.selected]
why: A connector and a package are found in their folders.
workfile:
  steps: [{id: a, action: bank.look}]
  outputs: {n: "{{ a | sums.twice }}"}
files:
  connectors/bank.json: '{"connector": "bank", "version": "1.0.0", "actions": {"look": {"effect": "read"}}}'
  filters/sums.yml: "{filter_package: sums, version: 1.0.0, filters: {twice: {expression: value * 2}}}"
expect: []
expect_results: {resolved: valid}
