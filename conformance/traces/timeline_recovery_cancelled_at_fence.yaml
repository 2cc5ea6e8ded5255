requirements: [recovery.begins_last, cancel.cutoff, cancel.run]
why: A redo that is prepared but not sent when the run is cancelled is never sent, and is not in doubt.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: hold}}}
  outputs: {id: "{{ hold.id }}"}
timeline:
  version: 2
  handles:
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo: {kind: action, path: hold.(undo), attempt: 1, generation: 0}
    hold1: {kind: action, path: hold, attempt: 1, generation: 1}
  fences: [hold1]
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r}}, expect: {status: applied}}
    - id: hold1-prepared
      await_fence: hold1
      expect:
        snapshot: {generations: {root: 1}}
        retained: {operations: {hold.(undo)@0#1: {dispatch: succeeded, arguments: {id: h0}}}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: hold1-let-go, release_fence: hold1, expect: {unchanged: true}}
    - {id: end, settle: true, expect: {absent: {attempts: [hold@1#1]}}}
  windows:
    - from: hold-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action, generation: 1}}, exactly: 0}]
expect:
  outcome: cancelled
  steps: {hold: cancelled}
