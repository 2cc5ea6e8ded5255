why: After a failure and an unknown outcome, the third of three attempts of the keyed write is still made.
requirements: [unknown.budget, unknown.reissue]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.charge, retry: 3, on_unknown: fail}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded}
  dispatched: {a: 3}
  bindings: {a.id: x}
