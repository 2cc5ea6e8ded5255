requirements: [undo.once, undo.values, recovery.generation, late.generation, recovery.max]
why: A second recovery undoes the second generation's write with its own values, and not the first again.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.charge, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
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
    undo1: {kind: action, path: hold.(undo), attempt: 1, generation: 1}
    hold2: {kind: action, path: hold, attempt: 1, generation: 2}
    ship2: {kind: action, path: ship, attempt: 1, generation: 2}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r0}}, expect: {status: applied}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-fails, deliver: {to: ship1, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo1-starts, await: undo1, expect: {}}
    - {id: undo1-succeeds, deliver: {to: undo1, outcome: success, result: {id: r1}}, expect: {status: applied}}
    - {id: hold2-starts, await: hold2, expect: {}}
    - {id: hold2-succeeds, deliver: {to: hold2, outcome: success, result: {id: h2}}, expect: {status: applied}}
    - {id: ship2-starts, await: ship2, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: ship-is-late, deliver: {to: ship, outcome: success, result: {n: 0}}, expect: {status: late, unchanged: true}}
    - id: ship1-is-late
      deliver: {to: ship1, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - id: hold1-is-late
      deliver: {to: hold1, outcome: success, result: {id: h1}}
      expect: {status: late, unchanged: true}
    - {id: ship2-succeeds, deliver: {to: ship2, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot: {generations: {root: 2}}
        retained:
          recovery: {from: 1, to: 2, automatic_count: 2}
          superseded: {hold@0#1: {result: {id: h0}}, hold@1#1: {result: {id: h1}}}
  windows:
    - from: hold-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action, path: hold.(undo)}}, exactly: 2}]
      ordered:
        - {kind: history, path: hold.(undo)@0#1.intent, value: {arguments: {id: h0}}}
        - {kind: history, path: hold.(undo)@1#1.intent, value: {arguments: {id: h1}}}
expect:
  outcome: completed
  outputs: {id: h2}
