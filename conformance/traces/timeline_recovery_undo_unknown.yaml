requirements: [undo.unknown, recovery.begins_last, resolve.decision, late.resolved]
why: An unknown undo holds the redo whatever its step's on_unknown, until an operator vouches for it.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, on_unknown: fail, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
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
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-is-lost, deliver: {to: undo, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {snapshot: {runs: {root: held}, generations: {root: 0}}}}
    - {id: undo-resolved, resolve: {to: undo, actor: ann, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: undo-is-late, deliver: {to: undo, outcome: failure, code: lab.busy}, expect: {status: late, unchanged: true}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: hold-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action, path: hold.(undo)}}, exactly: 1}]
    - from: ship-fails
      through: end
      before: {kind: resolution}
      counts: [{match: {kind: recovery, phase: begin}, exactly: 0}, {match: {kind: step-start}, exactly: 0}]
expect:
  outcome: completed
  outputs: {id: h1}
