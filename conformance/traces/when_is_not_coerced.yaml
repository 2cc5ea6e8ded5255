why: A condition that turns out not to be a bool is a fault, and not true.
requirements: [when.skip]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.echo}
    - {id: b, when: "{{ a }}", action: lab.pay}
actions:
  - {step: a, outcome: success, result: 1}
  - {step: b, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: fault.type
  steps: {a: succeeded, b: failed}
  codes: {b: fault.type}
  dispatched: {b: 0}
