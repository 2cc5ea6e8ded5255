why: A step that would be redone has no recovery of its own.
requirements: [recovery.from]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look}
    - {id: b, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: success, result: {n: 1}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {a: 2, b: 1}
