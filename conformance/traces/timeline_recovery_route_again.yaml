requirements: [recovery.supersedes, route.branch]
why: A redone route decides anew, and nothing of the branch that it took before is left.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: look, action: lab.look}
    - id: pick
      route: {on: "{{ look.n > 0 }}", cases: {"true": [{id: big, set: 1}], "false": [{id: small, set: 2}]}}
    - {id: ship, action: lab.look, on_fail: {recover: {from: look}}}
  outputs: {pick: "{{ pick }}"}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    look1: {kind: action, path: look, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {snapshot: {bindings: {pick.big: 1}, decisions: {pick: "true"}}}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: look1-starts, await: look1, expect: {absent: {decisions: [pick]}}}
    - {id: look1-succeeds, deliver: {to: look1, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - id: end
      settle: true
      expect: {snapshot: {decisions: {pick: "false"}}, absent: {bindings: [pick.big], steps: [pick.big]}}
expect:
  outcome: completed
  outputs: {pick: {branch: "false", big: null, small: 2}}
