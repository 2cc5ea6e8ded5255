why: With `fail`, the last failure stands under its own code.
requirements: [recovery.on_exhausted, recovery.max]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: {recover: {max: 1, on_exhausted: fail}}}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {a: 2}
