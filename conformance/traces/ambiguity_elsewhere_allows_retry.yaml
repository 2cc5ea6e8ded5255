why: A write in doubt outside a construct does not keep that from being retried.
requirements: [unknown.not_repeated, retry.whole]
requires_profiles: []
workfile:
  steps:
    - {id: pay, action: lab.pay, on_unknown: fail, on_fail: continue}
    - {id: p, retry: 2, parallel: {branches: {one: [{id: a, action: lab.look}]}}}
actions:
  - {step: pay, outcome: unknown}
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.one.a, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {pay: failed, p: succeeded, p.one.a: succeeded}
  codes: {pay: flow.action_ambiguous}
  dispatched: {pay: 1, p.one.a: 2}
