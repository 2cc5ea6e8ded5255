requirements: [timer.held, unknown.cut_off]
why: A write that its step's timeout cuts off is held and not failed, and the operator's result binds.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, timeout: 1m}
    - {id: again, action: lab.pay, timeout: 1m}
  outputs: {ids: ["{{ pay.id }}", "{{ again.id }}"]}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    bound: {kind: timer, path: pay, purpose: construct-timeout, occurrence: 1, generation: 0}
    again: {kind: action, path: again, attempt: 1, generation: 0}
    bound2: {kind: timer, path: again, purpose: construct-timeout, occurrence: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - id: settled
      settle: true
      expect: {snapshot: {runs: {root: held}, attempts: {pay@0#1: {outcome: unknown, code: flow.action_ambiguous}}}}
    - {id: pay-resolved, resolve: {to: pay, actor: ann, outcome: success, result: {id: a}}, expect: {status: applied}}
    - {id: again-starts, await: again, expect: {}}
    - id: again-is-lost
      deliver: {to: again, outcome: unknown, code: flow.action_ambiguous}
      expect: {status: applied}
    - {id: settled-2, settle: true, expect: {snapshot: {runs: {root: held}}}}
    - {id: bound2-starts, await: bound2, expect: {}}
    - {id: bound2-fires, expire: bound2, expect: {status: applied, unchanged: true}}
    - {id: settled-3, settle: true, expect: {unchanged: true}}
    - id: again-resolved
      resolve: {to: again, actor: ann, outcome: success, result: {id: b}}
      expect: {status: applied}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {ids: [a, b]}
