requirements: [replay.recovery, replay.timers]
why: During a recovery's delay, continuing does the undo with the superseded values, and then the redo.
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
  at: decided
  expect:
    facts:
      recovery: {scope: root, from: 0, to: 1, redo: [look, pay, ship]}
      timers: {"ship@1#recovery": {active: true, delay_ms: 60000}}
  operations:
    - id: again
      operation: continue
      timers: ["ship@1#recovery"]
      actions:
        - {boundary: "pay.(undo)@0#1", outcome: success, result: '{"id":"r2"}'}
        - {boundary: "look@1#1", outcome: success, result: '{"n":3}'}
        - {boundary: "pay@1#1", outcome: success, result: '{"id":"p2"}'}
        - {boundary: "ship@1#1", outcome: success, result: '{"id":"s1"}'}
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "ship@1#recovery"}, {kind: live, boundary: "ship@1#recovery", complete: true}]
        effects:
          - {kind: timer, boundary: "ship@1#recovery", after: 2}
          - {kind: compensation, boundary: "pay.(undo)@0#1", arguments: '{"id":"p1"}', after: 2}
          - {kind: action, boundary: "look@1#1", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "pay@1#1", arguments: '{"n":3}', after: 2}
          - {kind: action, boundary: "ship@1#1", arguments: '{"n":0}', after: 2}
        state: {facts: {runs: {root: completed}, generations: {root: 1}}}
