why: A redo would have a new key, so a keyed write in doubt is not recovered either.
requirements: [recovery.in_doubt]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.charge, on_unknown: fail, on_fail: {recover: {}}}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: a, code: flow.recovery_exhausted}
  dispatched: {a: 1}
