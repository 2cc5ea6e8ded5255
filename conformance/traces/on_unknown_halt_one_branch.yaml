why: The branch beside a hold goes on to its end, but the step after them does not start.
requirements: [unknown.hold_scope, unknown.halt]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: p
      parallel: {branches: {one: [{id: a, action: lab.pay}], two: [{id: rest, wait: 1d}, {id: b, action: lab.pay}]}}
    - {id: after, set: 1}
actions:
  - {step: p.one.a, outcome: unknown}
  - {step: p.two.b, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: p.one.a, code: flow.action_ambiguous}
  steps: {p: not_run, p.one.a: not_run, p.two.rest: succeeded, p.two.b: succeeded, after: not_run}
  dispatched: {p.one.a: 1}
