why: A fault inside a construct is not retried, though other data would have got past it.
requirements: [retry.fault]
requires_profiles: []
workfile:
  steps:
    - id: p
      retry: 3
      parallel: {branches: {one: [{id: a, action: lab.look}, {id: b, set: "{{ 6 // a.n }}"}]}}
actions:
  - {step: p.one.a, outcome: success, result: {n: 0}}
  - {step: p.one.a, outcome: success, result: {n: 2}}
expect:
  outcome: failed
  code: fault.division
  steps: {p: failed, p.one.a: succeeded, p.one.b: failed}
  codes: {p: fault.division, p.one.b: fault.division}
  dispatched: {p.one.a: 1}
