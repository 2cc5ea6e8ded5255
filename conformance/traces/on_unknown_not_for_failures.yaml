why: A definite failure of a write goes to on_fail, whatever on_unknown says.
requirements: [unknown.precedence]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, on_unknown: abort, on_fail: continue}
actions:
  - {step: a, outcome: failure, code: lab.declined}
expect:
  outcome: completed
  steps: {a: failed}
  codes: {a: lab.declined}
