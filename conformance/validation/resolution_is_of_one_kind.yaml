requirements: [catalog.selected]
why: A record for a filter package says nothing of the connector of that name.
workfile:
  steps: [{id: a, action: lab.look}]
resolution: [{kind: filter-package, namespace: lab, outcome: no_owner}]
expect: []
expect_results: {resolved: valid}
