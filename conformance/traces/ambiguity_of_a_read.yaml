why: A read whose answer is lost is retried like any failure, and in the end fails without a hold.
requirements: [unknown.read]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: 2}
    - {id: b, action: lab.look, on_fail: continue}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {n: 1}}
  - {step: b, outcome: unknown}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, b: failed}
  codes: {b: flow.action_ambiguous}
  dispatched: {a: 2, b: 1}
