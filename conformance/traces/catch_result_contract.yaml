why: A handler's result must be one that the action could give.
requirements: [catch.contract]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, catch: [{result: "{{ error.details }}"}]}
actions:
  - {step: a, outcome: failure, code: lab.busy, details: {n: text}}
expect:
  outcome: failed
  code: fault.type
  steps: {a: failed}
  codes: {a: fault.type}
