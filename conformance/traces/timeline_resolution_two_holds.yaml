requirements: [resolve.each, resolve.failure, unknown.hold_scope]
why: Deciding the second of two holds frees only its branch, and a failure with no code has the default one.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: both
      parallel:
        branches:
          a: [{id: pay, action: lab.pay, retry: 2}]
          b: [{id: pay, action: lab.pay}, {id: after, action: lab.look}]
timeline:
  version: 2
  handles:
    a: {kind: action, path: both.a.pay, attempt: 1, generation: 0}
    b: {kind: action, path: both.b.pay, attempt: 1, generation: 0}
    after: {kind: action, path: both.b.after, attempt: 1, generation: 0}
  operations:
    - {id: b-starts, await: b, expect: {}}
    - {id: a-starts, await: a, expect: {}}
    - {id: a-is-lost, deliver: {to: a, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: b-is-lost, deliver: {to: b, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: b-resolved, resolve: {to: b, actor: ann, outcome: success, result: {id: b}}, expect: {status: applied}}
    - {id: after-starts, await: after, expect: {}}
    - {id: after-succeeds, deliver: {to: after, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - id: settled-2
      settle: true
      expect: {snapshot: {runs: {root: held}, steps: {both.a.pay: active, both.b.after: succeeded}}}
    - {id: a-resolved, resolve: {to: a, actor: bo, outcome: failure}, expect: {status: applied}}
    - {id: end, settle: true, expect: {retained: {operator: {to: a, actor: bo}}}}
  windows:
    - {from: b-starts, through: end, counts: [{match: {kind: start, work: {kind: action}}, exactly: 3}]}
expect:
  outcome: failed
  code: flow.resolved_as_failed
  steps: {both.a.pay: failed, both.b.pay: succeeded}
