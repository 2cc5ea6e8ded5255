requirements: [recovery.decided_first, recovery.begins_last, commit.before_next]
why: No undo is sent before the decision is committed, and no redo before the undo's result is.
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
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: blocked, storage: {available: false}, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: pending}}
    - {id: settled, settle: true, expect: {retained: {recovery: {}}}}
    - {id: unblocked, storage: {available: true}, expect: {}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: blocked-2, storage: {available: false}, expect: {}}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r}}, expect: {status: pending}}
    - {id: settled-2, settle: true, expect: {snapshot: {generations: {root: 0}}}}
    - {id: unblocked-2, storage: {available: true}, expect: {}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {id: h1}
