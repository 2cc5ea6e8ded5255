why: A status of 503 is no refusal, so the attempt before it stays unknown.
requirements: [unknown.settled]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.charge, retry: 2}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: failure, code: lab.busy, details: {status: 503}}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: 2}
