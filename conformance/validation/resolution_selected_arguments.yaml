requirements: [code.action.arguments, catalog.selected]
why: Selection does not spare the check of arguments.
needs: resolution
workfile:
  steps: [{id: a, action: lab.refund}]
resolution: [{kind: connector, namespace: lab, outcome: selected, version: 1.0.0}]
expect: [action.arguments]
expect_results: {resolved: invalid}
