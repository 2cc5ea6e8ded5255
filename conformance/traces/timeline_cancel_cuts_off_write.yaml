requirements: [cancel.write, cancel.cutoff, cancel.run]
why: "A cancelled write stays unknown: it is not reconciled or handled, and its late success yields no outputs."
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - id: pay
      action: lab.pay
      on_unknown: {reconcile: {steps: [{id: seen, action: lab.look}], happened: "{{ seen.n > 0 }}", result: {id: found}}}
      on_fail: {recover: {from: hold}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 1
  handles:
    hold: {kind: action, path: hold, attempt: 1}
    pay: {kind: action, path: pay, attempt: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h}}, expect: {status: applied}}
    - {id: pay-starts, await: pay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {snapshot: {runs: {root: cancelled}}}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: pay-is-late, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: late, unchanged: true}}
    - id: end
      settle: true
      expect:
        snapshot: {bindings: {hold: {id: h}}, attempts: {pay#1: {outcome: unknown, code: flow.action_ambiguous}}}
        retained:
          hold#1: {effect: done}
          pay#1: {dispatched: true, timeout: false, effect: possible}
          terminal: {outcome: cancelled, ambiguity: unresolved}
  windows:
    - from: cancel
      through: end
      after: {kind: cancel-effective, path: root}
      counts:
        - {match: {kind: start}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
        - {match: {kind: output-start}, exactly: 0}
        - {match: {kind: state, area: runs, path: root, value: held}, exactly: 0}
expect:
  outcome: cancelled
  steps: {hold: succeeded, pay: cancelled}
