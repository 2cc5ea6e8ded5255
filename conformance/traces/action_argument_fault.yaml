why: An argument that turns out to have the wrong type is a fault, and nothing is dispatched.
requirements: [action.dispatch, retry.fault]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.echo}
    - {id: b, action: lab.pay, with: {n: "{{ a }}"}, retry: 2}
actions:
  - {step: a, outcome: success, result: seven}
  - {step: b, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: fault.type
  steps: {a: succeeded, b: failed}
  codes: {b: fault.type}
  dispatched: {b: 0}
