why: An attempt that never arrives leaves the one before it unknown.
requirements: [unknown.settled]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.charge, retry: 2}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: failure, code: http.transport}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: 2}
