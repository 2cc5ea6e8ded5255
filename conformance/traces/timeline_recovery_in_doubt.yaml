requirements: [recovery.in_doubt, recovery.operator, recovery.uncounted, late.generation]
why: A recovery that would repeat an unknown write waits for an operator, though none is used up.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, on_unknown: fail, on_fail: {recover: {max: 3}}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    pay1: {kind: action, path: pay, attempt: 1, generation: 1}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: held, settle: true, expect: {snapshot: {runs: {root: held}}, retained: {recovery: {}}}}
    - {id: allowed, recover: {scope: root, actor: ann, authorized: true}, expect: {status: applied}}
    - id: pay1-starts
      await: pay1
      expect: {retained: {recovery: {automatic_count: 0}, superseded: {pay@0#1: {dispatch: ambiguous}}}}
    - {id: settled, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: old}}
      expect: {status: late, unchanged: true}
    - {id: pay1-succeeds, deliver: {to: pay1, outcome: success, result: {id: new}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: pay-starts, through: held, counts: [{match: {kind: start, work: {kind: action}}, exactly: 1}]}
expect:
  outcome: completed
  outputs: {id: new}
