requirements: [code.action.unknown, catalog.selected]
why: Selection does not spare the look-up of an action.
needs: resolution
workfile:
  steps: [{id: a, action: lab.peek}]
resolution: [{kind: connector, namespace: lab, outcome: selected, version: 1.0.0}]
expect: [action.unknown]
expect_results: {resolved: invalid}
