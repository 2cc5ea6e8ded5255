why: A failure that a handler takes is not recovered.
requirements: [policy.precedence]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look, catch: [{codes: [lab.declined], result: {n: 0}}], on_fail: {recover: {}}}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded}
  codes: {a: lab.declined}
  dispatched: {a: 2}
  bindings: {a.n: 0}
