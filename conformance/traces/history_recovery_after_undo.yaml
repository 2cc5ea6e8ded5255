requirements: [replay.recovery, replay.compatible.generation]
why: Between an undo and the redo, continuing does the redo and not the undo.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n }}"}, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
    - {id: ship, action: lab.put, with: {n: 0}, on_fail: {recover: {from: look, delay: 1m}}}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    delay: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 1}
    undo: {kind: action, path: "pay.(undo)", attempt: 1, generation: 0}
    relook: {kind: action, path: look, attempt: 1, generation: 1}
  fences: [relook]
  operations:
    - {id: look_sent, await: look, expect: {}}
    - {id: look_answered, deliver: {to: look, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: pay_sent, await: pay, expect: {}}
    - {id: pay_answered, deliver: {to: pay, outcome: success, result: {id: p1}}, expect: {status: applied}}
    - {id: ship_sent, await: ship, expect: {}}
    - {id: ship_answered, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: decided, await: delay, expect: {}}
    - {id: due, expire: delay, expect: {status: applied}}
    - {id: undo_sent, await: undo, expect: {}}
    - {id: undo_answered, deliver: {to: undo, outcome: success, result: {id: r1}}, expect: {status: applied}}
    - {id: undone, await_fence: relook, expect: {}}
    - {id: freed, release_fence: relook, expect: {}}
    - {id: relook_sent, await: relook, expect: {}}
    - {id: relook_answered, deliver: {to: relook, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: failed, code: lab.declined, dispatched: {pay.(undo): 1}}
history:
  version: 1
  at: undone
  expect:
    facts:
      generations: {root: 1}
      superseded: ["look@0#1", "pay@0#1", "ship@0#1"]
      dispatch: {"pay.(undo)@0#1": succeeded}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: again
      operation: continue
      actions:
        - {boundary: "pay.(undo)@0#1", outcome: success, result: '{"id":"r2"}'}
        - {boundary: "look@1#1", outcome: success, result: '{"n":3}'}
        - {boundary: "pay@1#1", outcome: success, result: '{"id":"p2"}'}
        - {boundary: "ship@1#1", outcome: success, result: '{"id":"s1"}'}
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "ship@1#recovery"}
          - {kind: reuse, boundary: "pay.(undo)@0#1"}
          - {kind: live, boundary: "look@1#1", complete: true}
        effects:
          - {kind: action, boundary: "look@1#1", arguments: '{"n":1}', after: 3}
          - {kind: action, boundary: "pay@1#1", arguments: '{"n":3}', after: 3}
          - {kind: action, boundary: "ship@1#1", arguments: '{"n":0}', after: 3}
        state: {facts: {runs: {root: completed}}, payloads: {"binding:pay": {class: results, value: '{"id":"p2"}'}}}
