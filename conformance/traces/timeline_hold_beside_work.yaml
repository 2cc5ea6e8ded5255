requirements: [unknown.hold_scope, unknown.halt, unknown.precedence]
why: A hold leaves the other branch to finish, and lets nothing after the construct start.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: both
      parallel:
        branches:
          a: [{id: pay, action: lab.pay, retry: 3, on_fail: continue}]
          b: [{id: one, action: lab.look}, {id: two, action: lab.look}]
    - {id: next, action: lab.look}
timeline:
  version: 1
  handles:
    pay: {kind: action, path: both.a.pay, attempt: 1}
    one: {kind: action, path: both.b.one, attempt: 1}
    two: {kind: action, path: both.b.two, attempt: 1}
  operations:
    - {id: one-starts, await: one, expect: {}}
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {snapshot: {runs: {root: held}}}}
    - {id: one-succeeds, deliver: {to: one, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: two-starts, await: two, expect: {}}
    - {id: two-succeeds, deliver: {to: two, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {snapshot: {steps: {both.a.pay: active, both: active}}, absent: {steps: [next]}}}
  windows:
    - from: one-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action, path: both.a.pay}}, exactly: 1}]
expect:
  outcome: held
  held_at: {step: both.a.pay, code: flow.action_ambiguous}
  steps: {both.b.two: succeeded}
