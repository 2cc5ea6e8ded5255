requirements: [recovery.without_undo, late.generation, recovery.supersedes]
why: A redone call has a new child, which neither the old child's answers nor its result can stand in for.
requires_profiles: [durable-execution]
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml}
    - {id: ship, action: lab.look, on_fail: {recover: {from: sub}}}
  outputs: {n: "{{ sub.n }}"}
files:
  child.yaml: |
    steps:
      - {id: fetch, action: lab.look}
    outputs: {n: "{{ fetch.n }}"}
timeline:
  version: 2
  handles:
    child: {kind: child, path: sub, generation: 0}
    fetch: {kind: action, path: sub.fetch, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    child1: {kind: child, path: sub, generation: 1}
    fetch1: {kind: action, path: sub.fetch, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
  operations:
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: fetch-succeeds, deliver: {to: fetch, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: completed, result: {n: 1}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: fetch1-starts, await: fetch1, expect: {snapshot: {runs: {sub: active}, generations: {root: 1, sub: 0}}}}
    - {id: settled-2, settle: true, expect: {}}
    - id: fetch-is-late
      deliver: {to: fetch, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - id: child-is-late
      deliver: {to: child, outcome: completed, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: fetch1-succeeds, deliver: {to: fetch1, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: child1-starts, await: child1, expect: {}}
    - {id: settled-3, settle: true, expect: {}}
    - {id: child1-returns, deliver: {to: child1, outcome: completed, result: {n: 2}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-succeeds, deliver: {to: ship1, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: fetch-starts, through: end, counts: [{match: {kind: remove, area: runs, path: sub}, exactly: 1}]}
expect:
  outcome: completed
  outputs: {n: 2}
