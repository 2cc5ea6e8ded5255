why: While an undo is in doubt, the steps that the recovery took back are gone from the state and the run is held.
requirements: [replay.reconstruct, replay.doubt]
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
    - {id: ship, action: lab.put, on_fail: {recover: {from: pay}}}
actions:
  - {step: pay, outcome: success, result: {id: p1}}
  - {step: ship, outcome: failure, code: lab.busy}
  - {step: pay.(undo), outcome: unknown}
expect: {outcome: held, held_at: {step: pay.(undo), code: flow.action_ambiguous}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      runs: {root: held}
      steps: {}
      generations: {root: 0}
      superseded: ["pay@0#1", "ship@0#1"]
      dispatch: {"pay.(undo)@0#1": ambiguous}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: again, operation: continue, expect: {status: held, decisions: [{kind: reuse, boundary: "pay.(undo)@0#1"}]}}
