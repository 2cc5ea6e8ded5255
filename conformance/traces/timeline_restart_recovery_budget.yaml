requirements: [restart.recovery, restart.budgets, restart.deadline, restart.hold, recovery.hold]
why: A crash in a recovery's delay neither decides again nor gives the recovery back, and its hold outlasts another.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: hold, max: 1, delay: 1h}}}
  outputs: {id: "{{ hold.id }}"}
timeline:
  version: 2
  handles:
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo: {kind: action, path: hold.(undo), attempt: 1, generation: 0}
    hold1: {kind: action, path: hold, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
    delay: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: crash, interrupt: process-loss, expect: {retained: {recovery: {redo: [hold, ship], automatic_count: 1}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-fails, deliver: {to: ship1, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: crash-2, interrupt: process-loss, expect: {snapshot: {runs: {root: held}}}}
    - {id: restored-2, restore: {from: crash-2}, expect: {status: restored, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: hold-starts
      through: end
      counts:
        - {match: {kind: recovery, phase: decision}, exactly: 1}
        - {match: {kind: start, work: {purpose: recovery}}, exactly: 1}
        - {match: {kind: history, path: hold.(undo)@0#1.intent, value: {arguments: {id: h0}}}, exactly: 1}
expect:
  outcome: held
  held_at: {step: ship, code: flow.recovery_exhausted}
