requirements: [failure.cancels_siblings, unknown.not_repeated, late.ignored]
why: A failure cuts off the write beside it, so the construct's retry must not run.
requires_profiles: []
workfile:
  steps:
    - id: both
      parallel:
        branches:
          a: [{id: look, action: lab.look}]
          b: [{id: pay, action: lab.pay}, {id: after, action: lab.look}]
      retry: 2
timeline:
  version: 1
  handles:
    look: {kind: action, path: both.a.look, attempt: 1}
    pay: {kind: action, path: both.b.pay, attempt: 1}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: look-starts, await: look, expect: {}}
    - {id: look-fails, deliver: {to: look, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: pay-is-late, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: late, unchanged: true}}
    - id: end
      settle: true
      expect:
        snapshot: {attempts: {both.b.pay#1: {outcome: unknown, code: flow.action_ambiguous}}}
        absent: {bindings: [both.b.pay]}
  windows:
    - from: look-fails
      through: end
      counts: [{match: {kind: start}, exactly: 0}, {match: {kind: step-start}, exactly: 0}]
expect:
  outcome: failed
  code: lab.busy
  steps: {both.b.pay: cancelled, both.b.after: not_run}
