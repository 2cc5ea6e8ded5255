why: Each attempt has the same arguments, and none follows a success.
requirements: [retry.budget]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, with: {n: 3}, retry: 5}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: x}}
  - {step: a, outcome: success, result: {id: y}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a.id: x}
  dispatched: {a: [{n: 3}, {n: 3}, {n: 3}]}
