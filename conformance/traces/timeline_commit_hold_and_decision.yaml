requirements: [commit.order, commit.before_next, resolve.recorded]
why: A run is not held before that is committed, and does not go on before the decision is.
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
    - {id: blocked, storage: {available: false}, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: pending}}
    - {id: settled, settle: true, expect: {snapshot: {runs: {root: active}}}}
    - {id: unblocked, storage: {available: true}, expect: {}}
    - {id: settled-2, settle: true, expect: {snapshot: {runs: {root: held}}}}
    - {id: blocked-2, storage: {available: false}, expect: {}}
    - {id: pay-resolved, resolve: {to: pay, actor: ann, outcome: success, result: {id: p}}, expect: {status: pending}}
    - {id: settled-3, settle: true, expect: {snapshot: {runs: {root: held}}}}
    - {id: unblocked-2, storage: {available: true}, expect: {}}
    - {id: next-starts, await: next, expect: {}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: null}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {id: p}
