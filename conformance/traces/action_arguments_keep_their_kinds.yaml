why: Arguments and results pass through an action with their numeric kinds and their nulls.
requirements: [action.dispatch]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.echo, with: {value: [1, 1.0, -0.0, 9007199254740993, null, "{{ 6 / 3 }}"]}}
actions:
  - {step: a, outcome: success, result: [2, 2.0, -0.0, -9223372036854775808, null]}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: [2, 2.0, -0.0, -9223372036854775808, null]}
  dispatched: {a: [{value: [1, 1.0, -0.0, 9007199254740993, null, 2.0]}]}
