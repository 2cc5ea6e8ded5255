why: A timeout during a retry's delay ends the attempts, and goes to the handler.
requirements: [timeout.step, policy.precedence]
requires_profiles: []
workfile:
  steps:
    - id: a
      action: lab.look
      timeout: 1m
      retry: {attempts: 3, delay: 1h}
      catch: [{codes: [flow.timeout], steps: [{id: rest, wait: 5s}], result: {n: -1}}]
    - {id: t, action: time.now}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {n: 1}}
deadlines: [a]
expect:
  outcome: completed
  steps: {a: succeeded, a.(catch).rest: succeeded, t: succeeded}
  codes: {a: flow.timeout}
  dispatched: {a: 1}
  bindings: {a.n: -1, t: "2026-01-01T00:01:05Z"}
