why: A status of 402 settles the attempt before it, and one of 429 does not.
requirements: [unknown.settled]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.charge, retry: 2, on_unknown: fail, on_fail: continue}
    - {id: b, action: lab.charge, retry: 2, on_unknown: fail, on_fail: continue}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: failure, code: lab.declined, details: {status: 402}}
  - {step: b, outcome: unknown}
  - {step: b, outcome: failure, code: lab.busy, details: {status: 429}}
expect:
  outcome: completed
  steps: {a: failed, b: failed}
  codes: {a: lab.declined, b: flow.action_ambiguous}
  dispatched: {a: 2, b: 2}
