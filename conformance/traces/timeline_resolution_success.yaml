requirements: [resolve.decision, resolve.recorded, resolve.contract, resolve.refused, late.resolved]
why: Only an authorized decision that fits the action's type ends a hold, and nothing overrules it.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, with: {n: 5}, retry: 3}
    - {id: next, action: lab.echo, with: {value: "{{ pay.id }}"}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    next: {kind: action, path: next, attempt: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: not-held
      resolve: {to: pay, actor: bob, outcome: success, result: {id: early}}
      expect: {status: refused, reason: not-held, unchanged: true}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {snapshot: {runs: {root: held}, steps: {pay: active}}}}
    - id: unauthorized
      resolve: {to: pay, actor: bob, outcome: success, result: {id: forged}, authorized: false}
      expect: {status: refused, reason: unauthorized, unchanged: true}
    - id: invalid-result
      resolve: {to: pay, actor: bob, outcome: success, result: {id: 7}}
      expect: {status: refused, reason: invalid-result, unchanged: true}
    - id: pay-resolved
      resolve: {to: pay, actor: ann, outcome: success, result: {id: vouched}}
      expect: {status: applied}
    - id: next-starts
      await: next
      expect:
        snapshot:
          runs: {root: active}
          bindings: {pay: {id: vouched}}
          attempts: {pay@0#1: {outcome: unknown, code: flow.action_ambiguous}}
        retained: {operator: {to: pay, actor: ann}}
    - {id: settled-3, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - id: not-held-2
      resolve: {to: pay, actor: bob, outcome: failure, code: lab.declined}
      expect: {status: refused, reason: not-held, unchanged: true}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: null}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: pay-starts
      through: end
      ordered:
        - {kind: resolution, actor: ann}
        - {kind: state, area: bindings, path: pay}
        - {kind: start, work: {kind: action, path: next}}
expect:
  outcome: completed
  outputs: {id: vouched}
  dispatched: {pay: 1, next: [{value: vouched}]}
