requirements: [recovery.parallel, recovery.supersedes, late.generation]
why: A parallel redoes its failed and its cancelled branch, and neither undoes nor repeats the one that completed.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: all
      parallel:
        branches:
          a: [{id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}]
          b:
            - {id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
            - {id: look, action: lab.look}
          c: [{id: look, action: lab.look}]
      on_fail: {recover: {from: all}}
    - {id: last, set: "{{ [all.a.pay.id, all.b.pay.id] }}"}
  outputs: {ids: "{{ last }}", n: "{{ all.c.look.n }}"}
timeline:
  version: 2
  handles:
    a: {kind: action, path: all.a.pay, attempt: 1, generation: 0}
    b: {kind: action, path: all.b.pay, attempt: 1, generation: 0}
    check: {kind: action, path: all.b.look, attempt: 1, generation: 0}
    c: {kind: action, path: all.c.look, attempt: 1, generation: 0}
    undo: {kind: action, path: all.b.pay.(undo), attempt: 1, generation: 0}
    b1: {kind: action, path: all.b.pay, attempt: 1, generation: 1}
    check1: {kind: action, path: all.b.look, attempt: 1, generation: 1}
    c1: {kind: action, path: all.c.look, attempt: 1, generation: 1}
  operations:
    - {id: c-starts, await: c, expect: {}}
    - {id: a-starts, await: a, expect: {}}
    - {id: a-succeeds, deliver: {to: a, outcome: success, result: {id: a0}}, expect: {status: applied}}
    - {id: b-starts, await: b, expect: {}}
    - {id: b-succeeds, deliver: {to: b, outcome: success, result: {id: b0}}, expect: {status: applied}}
    - {id: check-starts, await: check, expect: {}}
    - {id: check-fails, deliver: {to: check, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - id: undo-starts
      await: undo
      expect:
        snapshot: {bindings: {all.a.pay: {id: a0}}, attempts: {all.a.pay@0#1: {outcome: success, result: {id: a0}}}}
        absent: {bindings: [all.b.pay]}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: c1-starts, await: c1, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: c-is-late, deliver: {to: c, outcome: success, result: {n: 0}}, expect: {status: late, unchanged: true}}
    - {id: c1-succeeds, deliver: {to: c1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: b1-starts, await: b1, expect: {}}
    - {id: b1-succeeds, deliver: {to: b1, outcome: success, result: {id: b1}}, expect: {status: applied}}
    - {id: check1-starts, await: check1, expect: {}}
    - {id: check1-succeeds, deliver: {to: check1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: c-starts
      through: end
      counts:
        - match: {kind: recovery, phase: decision, scope: root, from: 0, to: 1, redo: [all.b, all.c, last]}
          exactly: 1
        - {match: {kind: start, work: {kind: action, path: all.a.pay}}, exactly: 1}
        - {match: {kind: start, work: {kind: action, path: all.a.pay.(undo)}}, exactly: 0}
expect:
  outcome: completed
  outputs: {ids: [a0, b1], n: 1}
