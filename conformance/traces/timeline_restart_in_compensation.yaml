requirements: [restart.recovery, undo.unknown, undo.serial, undo.values]
why: A crash during the second undo repeats neither undo, and holds the redo until the second is resolved.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: more, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ more.id }}"}}}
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
    more: {kind: action, path: more, attempt: 1, generation: 0}
    undo_more: {kind: action, path: more.(undo), attempt: 1, generation: 0}
    more1: {kind: action, path: more, attempt: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: more-starts, await: more, expect: {}}
    - {id: more-succeeds, deliver: {to: more, outcome: success, result: {id: m0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo_more-starts, await: undo_more, expect: {}}
    - {id: undo_more-succeeds, deliver: {to: undo_more, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect:
        retained:
          operations:
            more.(undo)@0#1: {dispatch: succeeded}
            hold.(undo)@0#1: {dispatch: pending, arguments: {id: h0}}
    - {id: restored, restore: {from: crash}, expect: {status: restored}}
    - {id: held, settle: true, expect: {snapshot: {runs: {root: held}, generations: {root: 0}}}}
    - {id: undo-resolved, resolve: {to: undo, actor: ann, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: more1-starts, await: more1, expect: {}}
    - {id: more1-succeeds, deliver: {to: more1, outcome: success, result: {id: m1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: crash, through: held, counts: [{match: {kind: start}, exactly: 0}, {match: {kind: recovery}, exactly: 0}]}
    - from: hold-starts
      through: end
      counts:
        - {match: {kind: recovery, phase: decision}, exactly: 1}
        - {match: {kind: start, work: {kind: action, path: more.(undo)}}, exactly: 1}
        - {match: {kind: start, work: {kind: action, path: hold.(undo)}}, exactly: 1}
expect:
  outcome: completed
  outputs: {id: h1}
