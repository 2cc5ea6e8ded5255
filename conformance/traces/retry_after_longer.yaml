why: A Retry-After is kept to beyond max_delay, and for that one retry alone.
requirements: [retry.after]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: {attempts: 3, delay: 1s, backoff: 2, max_delay: 1m}}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: failure, code: lab.busy, retry_after_ms: 90500}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, t: succeeded}
  dispatched: {a: 3}
  bindings: {t: "2026-01-01T00:01:32.5Z"}
