why: A write whose result breaks its type fails, and its retry does not write again.
requirements: [action.invalid_result]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, retry: 2}
actions:
  - {step: a, outcome: success, result: {id: [1]}}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.invalid_result
  steps: {a: failed}
  codes: {a: flow.invalid_result}
  dispatched: {a: 1}
