why: By default only the failed step is redone, after the delay, and with all its attempts.
requirements: [recovery.from, recovery.delay, recovery.generation]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay}
    - {id: b, action: lab.look, retry: 2, on_fail: {recover: {delay: 1h}}}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded, t: succeeded}
  dispatched: {a: 1, b: 4}
  bindings: {b.n: 1, t: "2026-01-01T01:00:00Z"}
