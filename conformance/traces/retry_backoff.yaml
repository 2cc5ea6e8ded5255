why: The delays are 10, 30, 90 and then, for max_delay, 100 seconds.
requirements: [retry.delay]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: {attempts: 5, delay: 10s, backoff: 3, max_delay: 100s}}
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, t: succeeded}
  dispatched: {a: 5}
  bindings: {t: "2026-01-01T00:03:50Z"}
