requirements: [undo.serial, undo.order, undo.values]
why: Undos reverse the order in which the actions ended, which is neither that of the items nor its reverse.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: each
      for_each:
        in: [1, 2, 3]
        as: n
        concurrency: 3
        steps: [{id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}]
    - {id: ship, action: lab.look, on_fail: {recover: {from: each}}}
timeline:
  version: 2
  handles:
    a: {kind: action, path: "each[0].pay", attempt: 1, generation: 0}
    b: {kind: action, path: "each[1].pay", attempt: 1, generation: 0}
    c: {kind: action, path: "each[2].pay", attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo_a: {kind: action, path: "each[0].pay.(undo)", attempt: 1, generation: 0}
    undo_b: {kind: action, path: "each[1].pay.(undo)", attempt: 1, generation: 0}
    undo_c: {kind: action, path: "each[2].pay.(undo)", attempt: 1, generation: 0}
    again: {kind: action, path: "each[0].pay", attempt: 1, generation: 1}
  operations:
    - {id: b-starts, await: b, expect: {}}
    - {id: b-succeeds, deliver: {to: b, outcome: success, result: {id: b}}, expect: {status: applied}}
    - {id: c-starts, await: c, expect: {}}
    - {id: c-succeeds, deliver: {to: c, outcome: success, result: {id: c}}, expect: {status: applied}}
    - {id: a-starts, await: a, expect: {}}
    - {id: a-succeeds, deliver: {to: a, outcome: success, result: {id: a}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo_a-starts, await: undo_a, expect: {}}
    - {id: undo_a-succeeds, deliver: {to: undo_a, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: undo_c-starts, await: undo_c, expect: {}}
    - {id: undo_c-succeeds, deliver: {to: undo_c, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: undo_b-starts, await: undo_b, expect: {}}
    - {id: undo_b-succeeds, deliver: {to: undo_b, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: again-starts, await: again, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: b-starts
      through: end
      ordered:
        - {kind: history, path: "each[0].pay.(undo)@0#1.intent", value: {arguments: {id: a}}}
        - {kind: history, path: "each[2].pay.(undo)@0#1.intent", value: {arguments: {id: c}}}
        - {kind: history, path: "each[1].pay.(undo)@0#1.intent", value: {arguments: {id: b}}}
expect:
  outcome: cancelled
