why: A write that the cancellation cuts off does not hold the run, and nothing is reconciled or undone.
requirements: [cancel.run]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - id: b
      action: lab.pay
      on_unknown: {reconcile: {steps: [{id: seen, action: lab.look}], happened: true, result: {id: y}}}
      on_fail: {recover: {from: a}}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: a.(undo), outcome: success, result: {id: x}}
  - {step: b.(reconcile).seen, outcome: success, result: {n: 1}}
cancel_after: b
expect:
  outcome: cancelled
  steps: {a: succeeded, b: cancelled, b.(reconcile).seen: not_run}
  dispatched: {a.(undo): 0, b: 1}
