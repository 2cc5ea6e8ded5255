why: An undo in doubt holds the run, whatever its step's on_unknown.
requirements: [undo.unknown]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, on_unknown: fail, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: unknown}
expect:
  outcome: held
  held_at: {step: a.(undo), code: flow.action_ambiguous}
  dispatched: {a: 1, a.(undo): 1}
