why: A write that a sibling's failure cut off is in doubt, so the construct is not retried.
requirements: [unknown.not_repeated, failure.cancels_siblings]
requires_profiles: []
workfile:
  steps:
    - {id: p, retry: 2, parallel: {branches: {one: [{id: a, action: lab.pay}], two: [{id: b, action: lab.look}]}}}
actions:
  - {step: p.two.b, outcome: failure, code: lab.busy}
  - {step: p.two.b, outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.busy
  steps: {p: failed, p.one.a: cancelled, p.two.b: failed}
  codes: {p: lab.busy, p.two.b: lab.busy}
  dispatched: {p.one.a: 1, p.two.b: 1}
