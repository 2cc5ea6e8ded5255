why: A result keeps the keys that its type does not name.
requirements: [type.open_result]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look}
actions:
  - {step: a, outcome: success, result: {n: 1, more: [true]}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: {n: 1, more: [true]}}
