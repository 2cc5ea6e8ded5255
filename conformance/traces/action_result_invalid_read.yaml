why: A result that lacks a field, or has a float for an int, breaks its type.
requirements: [action.invalid_result]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: continue}
    - {id: b, action: lab.look}
actions:
  - {step: a, outcome: success, result: {}}
  - {step: b, outcome: success, result: {n: 1.0}}
expect:
  outcome: failed
  code: flow.invalid_result
  steps: {a: failed, b: failed}
  codes: {a: flow.invalid_result, b: flow.invalid_result}
