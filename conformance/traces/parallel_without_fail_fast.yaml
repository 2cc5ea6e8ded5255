why: The other branches finish, and then the step fails as the branch that failed first.
requirements: [parallel.fail_late]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel:
        fail_fast: false
        branches:
          late: [{id: rest, wait: 1m}, {id: a, fail: {code: my.late}}]
          early: [{id: a, fail: {code: my.early}}, {id: b, set: 1}]
          fine: [{id: rest, wait: 1h}, {id: a, action: lab.pay}]
    - {id: after, set: 1}
actions:
  - {step: p.fine.a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: my.early
  steps:
    p: failed
    p.late.rest: succeeded
    p.late.a: failed
    p.early.a: failed
    p.early.b: not_run
    p.fine.rest: succeeded
    p.fine.a: succeeded
    after: not_run
  codes: {p: my.early, p.late.a: my.late, p.early.a: my.early}
