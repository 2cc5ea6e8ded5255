requirements: [cancel.cutoff, recovery.decided_first, timer.released]
why: A cancellation after the decision leaves the write as it is, with no undo and no new generation.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: hold, delay: 1m}}}
  outputs: {id: "{{ hold.id }}"}
timeline:
  version: 2
  handles:
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    delay: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: delay-is-late, expire: delay, expect: {status: late, unchanged: true}}
    - id: end
      settle: true
      expect: {snapshot: {generations: {root: 0}}, retained: {superseded: {hold@0#1: {dispatch: succeeded}}}}
  windows:
    - from: ship-fails
      through: end
      counts:
        - {match: {kind: start, work: {kind: action}}, exactly: 0}
        - {match: {kind: recovery, phase: begin}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
expect:
  outcome: cancelled
