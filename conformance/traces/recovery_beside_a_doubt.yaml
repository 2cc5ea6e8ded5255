why: A write in doubt that the recovery does not go back to is no obstacle.
requirements: [recovery.in_doubt, recovery.from]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, on_unknown: fail, on_fail: continue}
    - {id: b, action: lab.look, on_fail: {recover: {}}}
actions:
  - {step: a, outcome: unknown}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: failed, b: succeeded}
  codes: {a: flow.action_ambiguous}
  dispatched: {a: 1, b: 2}
