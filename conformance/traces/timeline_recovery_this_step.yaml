requirements: [recovery.from, recovery.supersedes, recovery.generation, late.generation, retry.budget]
why: A step that recovers itself is all that is redone, with new attempts and keys, and deaf to its old ones.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - {id: charge, action: lab.charge, retry: 2, on_fail: {recover: {from: this_step}}}
    - {id: next, action: lab.look}
  outputs: {id: "{{ charge.id }}"}
timeline:
  version: 2
  handles:
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    first: {kind: action, path: charge, attempt: 1, generation: 0}
    second: {kind: action, path: charge, attempt: 2, generation: 0}
    again: {kind: action, path: charge, attempt: 1, generation: 1}
    next: {kind: action, path: next, attempt: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h}}, expect: {status: applied}}
    - {id: first-starts, await: first, expect: {}}
    - {id: first-fails, deliver: {to: first, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: second-fails, deliver: {to: second, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - id: again-starts
      await: again
      expect:
        snapshot: {bindings: {hold: {id: h}}, generations: {root: 1}}
        absent: {attempts: [charge@0#1, charge@0#2]}
        retained: {superseded: {charge@0#2: {dispatch: failed, code: lab.declined}}, recovery: {automatic_count: 1}}
    - {id: settled, settle: true, expect: {}}
    - id: first-is-late
      deliver: {to: first, outcome: success, result: {id: old}}
      expect: {status: late, unchanged: true}
    - {id: again-succeeds, deliver: {to: again, outcome: success, result: {id: new}}, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: hold-starts
      through: end
      counts:
        - {match: {kind: recovery, phase: decision, scope: root, from: 0, to: 1, redo: [charge]}, exactly: 1}
        - {match: {kind: start, work: {kind: action, path: hold.(undo)}}, exactly: 0}
        - {match: {kind: start, work: {kind: action, path: hold}}, exactly: 1}
expect:
  outcome: completed
  outputs: {id: new}
