why: Three recoveries need no operator, and the fourth failure holds the run.
requirements: [recovery.max, recovery.hold, recovery.on_exhausted]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: {recover: {}}}
    - {id: after, set: 1}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: held
  held_at: {step: a, code: flow.recovery_exhausted}
  steps: {after: not_run}
  dispatched: {a: 4}
