requirements: [resolve.decision]
why: A decision on a step that is not held does not reach a held one whose name begins the same.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay}
    - {id: pay_more, action: lab.pay}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    more: {kind: action, path: pay_more, attempt: 1, generation: 0}
  operations:
    - {id: paying, await: pay, expect: {}}
    - {id: paid, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: applied}}
    - {id: paying-more, await: more, expect: {}}
    - {id: lost, deliver: {to: more, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: held, settle: true, expect: {snapshot: {runs: {root: held}}}}
    - id: wrong-step
      resolve: {to: pay, actor: ann, outcome: success, result: {id: q}}
      expect: {status: refused, reason: not-held, unchanged: true}
    - {id: end, settle: true, expect: {snapshot: {runs: {root: held}}}}
expect:
  outcome: held
  held_at: {step: pay_more, code: flow.action_ambiguous}
  steps: {pay: succeeded}
