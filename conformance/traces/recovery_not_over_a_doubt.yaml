why: A recovery that would repeat a write in doubt waits for an operator, though it is within its limit.
requirements: [recovery.in_doubt]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, on_unknown: fail, on_fail: continue}
    - {id: b, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: unknown}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: held
  held_at: {step: b, code: flow.recovery_exhausted}
  steps: {a: failed}
  codes: {a: flow.action_ambiguous}
  dispatched: {a: 1, b: 1}
