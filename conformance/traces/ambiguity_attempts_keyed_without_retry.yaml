why: Without a retry, the keyed write whose answer is lost has had its one attempt.
requirements: [unknown.no_retry]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.charge}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: 1}
