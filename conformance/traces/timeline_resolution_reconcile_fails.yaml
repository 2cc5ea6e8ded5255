requirements: [reconcile.failure, resolve.decision, late.resolved]
why: A reconciliation that fails holds the run, with an attempt left, until an operator decides.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: pay
      action: lab.pay
      retry: 2
      on_unknown:
        reconcile: {steps: [{id: seen, action: lab.look}], happened: "{{ seen.n > 0 }}", result: {id: "found-{{ seen.n }}"}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    seen: {kind: action, path: pay.(reconcile).seen, attempt: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: seen-starts, await: seen, expect: {}}
    - {id: seen-fails, deliver: {to: seen, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - id: settled
      settle: true
      expect: {snapshot: {runs: {root: held}, steps: {pay: active, pay.(reconcile).seen: failed}}}
    - id: pay-resolved
      resolve: {to: pay, actor: ann, outcome: success, result: {id: vouched}}
      expect: {status: applied}
    - {id: settled-2, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: pay-starts, through: end, counts: [{match: {kind: start, work: {kind: action}}, exactly: 2}]}
expect:
  outcome: completed
  outputs: {id: vouched}
