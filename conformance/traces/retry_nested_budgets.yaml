why: Each attempt of a construct gives the step inside it all its attempts anew.
requirements: [retry.whole, retry.budget]
requires_profiles: []
workfile:
  steps:
    - {id: p, retry: 2, parallel: {branches: {one: [{id: a, action: lab.look, retry: 2}]}}}
actions:
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.one.a, outcome: failure, code: lab.declined}
  - {step: p.one.a, outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.declined
  steps: {p: failed, p.one.a: failed}
  codes: {p: lab.declined, p.one.a: lab.declined}
  dispatched: {p.one.a: 4}
