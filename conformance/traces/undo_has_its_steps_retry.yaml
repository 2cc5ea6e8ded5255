why: An undo is retried like its step, and a write that has none is simply made again.
requirements: [undo.retry, recovery.without_undo]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, retry: 2, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: plain, action: lab.pay}
    - {id: b, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: plain, outcome: success, result: {id: p}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: x}}
  - {step: a, outcome: success, result: {id: y}}
  - {step: plain, outcome: success, result: {id: q}}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, plain: succeeded, b: succeeded}
  dispatched: {a: 2, a.(undo): 2, plain: 2, b: 2}
  bindings: {a.id: y, plain.id: q}
