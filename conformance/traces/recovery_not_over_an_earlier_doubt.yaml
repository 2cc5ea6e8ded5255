why: A write stays in doubt through a recovery that does not reach it, and stops the next one that does.
requirements: [recovery.in_doubt]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, on_unknown: fail, on_fail: continue}
    - {id: b, action: lab.look, on_fail: {recover: {from: this_step}}}
    - {id: c, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: unknown}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: success, result: {n: 1}}
  - {step: c, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: again}}
expect:
  outcome: held
  held_at: {step: c, code: flow.recovery_exhausted}
  steps: {a: failed, b: succeeded}
  dispatched: {a: 1, b: 2, c: 1}
