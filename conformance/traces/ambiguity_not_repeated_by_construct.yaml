why: The retry of an enclosing step does not repeat a write that is in doubt.
requirements: [unknown.not_repeated]
requires_profiles: []
workfile:
  steps:
    - {id: p, retry: 2, parallel: {branches: {one: [{id: a, action: lab.pay, on_unknown: fail}]}}}
actions:
  - {step: p.one.a, outcome: unknown}
  - {step: p.one.a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {p: failed, p.one.a: failed}
  codes: {p: flow.action_ambiguous, p.one.a: flow.action_ambiguous}
  dispatched: {p.one.a: 1}
