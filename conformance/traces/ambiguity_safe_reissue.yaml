why: An idempotent write is issued again with the same arguments, whatever retry.on says, and after its Retry-After.
requirements: [unknown.reissue, retry.after]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.put, with: {n: 1}, retry: 2, on_unknown: abort}
    - {id: b, action: lab.charge, with: {n: 2}, retry: {attempts: 2, delay: 1s, on: [lab.busy]}, on_unknown: abort}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: unknown, retry_after_ms: 30000}
  - {step: b, outcome: success, result: {id: y}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded, t: succeeded}
  bindings: {a.id: x, b.id: y, t: "2026-01-01T00:00:30Z"}
  dispatched: {a: [{n: 1}, {n: 1}], b: [{n: 2}, {n: 2}]}
