requirements: [recovery.supersedes, dry_run.writes, dry_run.construct, dry_run.outputs]
why: In a dry run, what is suppressed after a recovery is only what the new generation suppresses, and that is never undone.
requires_profiles: [durable-execution]
dry_run: true
workfile:
  steps:
    - {id: look, action: lab.look}
    - {id: early, action: lab.pay, when: "{{ look.n == 0 }}", undo: {action: lab.refund, with: {id: "{{ early.id }}"}}}
    - id: both
      parallel: {branches: {a: [{id: pay, when: "{{ look.n == 1 }}", action: lab.pay}], b: [{id: two, set: 2}]}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: look}}}
  outputs: {early: "{{ early == null }}", paid: "{{ both.a.pay }}", two: "{{ both.b.two }}"}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    look1: {kind: action, path: look, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - id: ship-starts
      await: ship
      expect: {snapshot: {suppression: {early: [""]}}, absent: {suppression: [both], bindings: [early]}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: look1-starts, await: look1, expect: {}}
    - {id: look1-succeeds, deliver: {to: look1, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot:
          bindings: {both: {a: {pay: null}, b: {two: 2}}}
          suppression: {both: ["/a/pay"], both.a.pay: [""], root.outputs: ["/paid"]}
        absent: {suppression: [early]}
  windows:
    - from: look-starts
      through: end
      counts: [{match: {kind: start}, exactly: 4}, {match: {kind: remove, area: suppression, path: early}, exactly: 1}]
expect:
  outcome: completed
  outputs: {early: true, paid: null, two: 2}
  steps: {early: skipped, both.a.pay: suppressed}
