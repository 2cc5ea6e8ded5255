why: No retry, handler or on_fail gets a write past its unknown outcome.
requirements: [unknown.halt, unknown.precedence]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: before, set: 1}
    - {id: a, action: lab.pay, retry: 3, on_fail: continue, catch: [{result: {id: none}}]}
    - {id: after, set: 1}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {before: succeeded, a: not_run, after: not_run}
  dispatched: {a: 1}
