why: A read that a limit cuts off fails with flow.limit, but such a write is unknown.
requirements: [run.limits, unknown.cut_off, unknown.read]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: continue}
    - {id: b, action: lab.pay, on_fail: continue}
actions:
  - {step: a, outcome: unknown, code: flow.limit}
  - {step: b, outcome: unknown, code: flow.limit}
expect:
  outcome: held
  held_at: {step: b, code: flow.action_ambiguous}
  steps: {a: failed, b: not_run}
  codes: {a: flow.limit}
  dispatched: {a: 1, b: 1}
