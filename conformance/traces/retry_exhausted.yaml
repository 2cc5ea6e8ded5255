why: "`attempts` counts the first too. The step fails with the last code, and does not wait after it."
requirements: [retry.budget, retry.delay]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: {attempts: 3, delay: 1m, backoff: 1}, on_fail: continue}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: failed, t: succeeded}
  codes: {a: lab.declined}
  dispatched: {a: 3}
  bindings: {t: "2026-01-01T00:02:00Z"}
