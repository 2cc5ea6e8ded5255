requirements: [undo.retry, undo.failure, recovery.begins_last]
why: "An undo that fails its last attempt fails the run: the earlier action is not undone, and nothing is redone."
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: first, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ first.id }}"}}}
    - {id: hold, action: lab.pay, retry: {attempts: 2, delay: 1s}, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: first}}}
timeline:
  version: 2
  handles:
    first: {kind: action, path: first, attempt: 1, generation: 0}
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo: {kind: action, path: hold.(undo), attempt: 1, generation: 0}
    delay: {kind: timer, path: hold.(undo), purpose: retry, occurrence: 1, generation: 0}
    undo2: {kind: action, path: hold.(undo), attempt: 2, generation: 0}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: first-succeeds, deliver: {to: first, outcome: success, result: {id: f}}, expect: {status: applied}}
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-fails, deliver: {to: undo, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: undo2-starts, await: undo2, expect: {}}
    - {id: undo2-fails, deliver: {to: undo2, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - id: undo-is-late
      deliver: {to: undo, outcome: success, result: {id: r}}
      expect: {status: late, unchanged: true}
    - {id: end, settle: true, expect: {snapshot: {generations: {root: 0}}}}
  windows:
    - from: ship-fails
      through: end
      counts:
        - {match: {kind: recovery, phase: begin}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
        - {match: {kind: start, work: {kind: action, path: first.(undo)}}, exactly: 0}
      ordered:
        - {kind: history, path: hold.(undo)@0#1.result, value: {outcome: failure, code: lab.busy}}
        - {kind: history, path: hold.(undo)@0#2.intent, value: {arguments: {id: h0}}}
        - {kind: history, path: hold.(undo)@0#2.result, value: {outcome: failure, code: lab.declined}}
expect:
  outcome: failed
  code: lab.declined
