why: A failure and an unknown outcome use up both attempts of the inherent write.
requirements: [unknown.budget, unknown.fail]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.put, retry: 2, on_unknown: fail}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {a: failed}
  codes: {a: flow.action_ambiguous}
  dispatched: {a: 2}
