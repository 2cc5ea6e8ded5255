why: A Retry-After neither shortens the delay nor grants an attempt.
requirements: [retry.after, retry.budget]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: {attempts: 2, delay: 10s}, on_fail: continue}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: failure, code: lab.busy, retry_after_ms: 2000}
  - {step: a, outcome: failure, code: lab.busy, retry_after_ms: 2000}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: failed, t: succeeded}
  codes: {a: lab.busy}
  dispatched: {a: 2}
  bindings: {t: "2026-01-01T00:00:10Z"}
