requirements: [commit.order]
why: A write's result is committed before the next read, also where its deadline is given up in between.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, timeout: 1h}
    - {id: look, action: lab.look}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    look: {kind: action, path: look, attempt: 1, generation: 0}
  operations:
    - {id: paying, await: pay, expect: {}}
    - {id: blocked, storage: {available: false}, expect: {}}
    - id: paid
      deliver: {to: pay, outcome: success, result: {id: p}}
      expect: {status: pending, unchanged: true, counts: [{match: {kind: start}, exactly: 0}]}
    - {id: unblocked, storage: {available: true}, expect: {snapshot: {steps: {pay: succeeded}}}}
    - {id: looking, await: look, expect: {}}
    - {id: looked, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  steps: {pay: succeeded, look: succeeded}
