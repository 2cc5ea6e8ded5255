requirements: [resolve.contract, resolve.failure]
why: An operator's result may have further keys, and details without a code go with the default one.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay}
    - {id: more, action: lab.pay}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    more: {kind: action, path: more, attempt: 1, generation: 0}
  operations:
    - {id: paying, await: pay, expect: {}}
    - {id: lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: held, settle: true, expect: {}}
    - {id: done, resolve: {to: pay, actor: ann, outcome: success, result: {id: p, fee: 2}}, expect: {status: applied}}
    - {id: paying-more, await: more, expect: {snapshot: {bindings: {pay: {id: p, fee: 2}}}}}
    - {id: lost-too, deliver: {to: more, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: held-again, settle: true, expect: {}}
    - {id: failed, resolve: {to: more, actor: ann, outcome: failure, details: {why: closed}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: failed
  code: flow.resolved_as_failed
  steps: {pay: succeeded, more: failed}
