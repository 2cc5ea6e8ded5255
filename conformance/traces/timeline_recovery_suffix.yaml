requirements: [recovery.from, recovery.delay, recovery.decided_first, recovery.supersedes, recovery.begins_last, undo.order, undo.values, undo.serial, recovery.without_undo]
why: A recovery decides, takes back, waits, undoes latest first and only then redoes, and spares what came before.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: keep, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ keep.id }}"}}}
    - {id: one, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ one.id }}"}}}
    - {id: plain, action: lab.put}
    - {id: two, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ two.id }}"}}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: one, delay: 1m}}}
    - {id: last, set: "{{ [keep.id, one.id, plain.id, two.id] }}"}
  outputs: {ids: "{{ last }}"}
timeline:
  version: 2
  handles:
    keep: {kind: action, path: keep, attempt: 1, generation: 0}
    one: {kind: action, path: one, attempt: 1, generation: 0}
    plain: {kind: action, path: plain, attempt: 1, generation: 0}
    two: {kind: action, path: two, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    delay: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 1}
    undo_two: {kind: action, path: two.(undo), attempt: 1, generation: 0}
    undo_one: {kind: action, path: one.(undo), attempt: 1, generation: 0}
    one1: {kind: action, path: one, attempt: 1, generation: 1}
    plain1: {kind: action, path: plain, attempt: 1, generation: 1}
    two1: {kind: action, path: two, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
  operations:
    - {id: keep-starts, await: keep, expect: {}}
    - {id: keep-succeeds, deliver: {to: keep, outcome: success, result: {id: k}}, expect: {status: applied}}
    - {id: one-starts, await: one, expect: {}}
    - {id: one-succeeds, deliver: {to: one, outcome: success, result: {id: a0}}, expect: {status: applied}}
    - {id: plain-starts, await: plain, expect: {}}
    - {id: plain-succeeds, deliver: {to: plain, outcome: success, result: {id: p0}}, expect: {status: applied}}
    - {id: two-starts, await: two, expect: {}}
    - {id: two-succeeds, deliver: {to: two, outcome: success, result: {id: b0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - id: delayed
      settle: true
      expect:
        snapshot: {bindings: {keep: {id: k}}, generations: {root: 0}}
        absent: {bindings: [one, plain, two], steps: [one, ship]}
        retained:
          superseded: {one@0#1: {result: {id: a0}}}
          timers: {ship: {recovery: {delay_ms: 60000, active: true}}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: undo_two-starts, await: undo_two, expect: {}}
    - {id: undo_two-succeeds, deliver: {to: undo_two, outcome: success, result: {id: r2}}, expect: {status: applied}}
    - {id: undo_one-starts, await: undo_one, expect: {}}
    - {id: undo_one-succeeds, deliver: {to: undo_one, outcome: success, result: {id: r1}}, expect: {status: applied}}
    - {id: one1-starts, await: one1, expect: {}}
    - {id: one1-succeeds, deliver: {to: one1, outcome: success, result: {id: a1}}, expect: {status: applied}}
    - {id: plain1-starts, await: plain1, expect: {}}
    - {id: plain1-succeeds, deliver: {to: plain1, outcome: success, result: {id: p1}}, expect: {status: applied}}
    - {id: two1-starts, await: two1, expect: {}}
    - {id: two1-succeeds, deliver: {to: two1, outcome: success, result: {id: b1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: ship-fails, through: delayed, counts: [{match: {kind: start, work: {kind: action}}, exactly: 0}]}
    - from: keep-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action, path: keep.(undo)}}, exactly: 0}]
      ordered:
        - {kind: recovery, phase: decision, scope: root, from: 0, to: 1, redo: [one, plain, two, ship, last]}
        - {kind: start, work: {purpose: recovery}}
        - {kind: history, path: two.(undo)@0#1.intent, value: {arguments: {id: b0}}}
        - {kind: history, path: two.(undo)@0#1.result, value: {outcome: success, result: {id: r2}}}
        - {kind: history, path: one.(undo)@0#1.intent, value: {arguments: {id: a0}}}
        - {kind: history, path: one.(undo)@0#1.result, value: {outcome: success, result: {id: r1}}}
        - {kind: recovery, phase: begin}
        - {kind: start, work: {kind: action, path: one, generation: 1}}
expect:
  outcome: completed
  outputs: {ids: [k, a1, p1, b1]}
