why: A refusal under the same key says what became of the first attempt too.
requirements: [unknown.settled]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.charge, retry: 2}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: failure, code: lab.declined}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {a: 2}
