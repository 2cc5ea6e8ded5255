requirements: [diagnostic.warning.unsafe_continuation]
why: One enclosing policy is bypassed by the write of each branch.
workfile:
  steps:
    - id: both
      on_fail: continue
      parallel:
        branches:
          left: [{id: a, action: lab.pay}]
          right: {steps: [{id: b, action: lab.look}, {id: c, action: lab.pay}]}
expect: []
expect_warnings:
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/0/parallel/branches/left/0
    explains: [continuation-bypassed, ordinary-failure-remedy]
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/0/parallel/branches/right/steps/1
    explains: [continuation-bypassed, ordinary-failure-remedy]
x-warns: [warning.unsafe_continuation]
