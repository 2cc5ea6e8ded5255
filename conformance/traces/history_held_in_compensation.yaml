why: While an undo is in doubt, the steps that the recovery took back are gone from the state and the run is held.
requirements: [replay.reconstruct, replay.doubt]
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
    - {id: ship, action: lab.put, on_fail: {recover: {from: pay}}}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo: {kind: action, path: pay.(undo), attempt: 1, generation: 0}
  operations:
    - {id: pay_sent, await: pay, expect: {}}
    - {id: pay_answered, deliver: {to: pay, outcome: success, result: {id: p1}}, expect: {status: applied}}
    - {id: ship_sent, await: ship, expect: {}}
    - {id: ship_answered, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo_sent, await: undo, expect: {}}
    - {id: undo_lost, deliver: {to: undo, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: held, held_at: {step: pay.(undo), code: flow.action_ambiguous}}
history:
  version: 1
  at: end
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
