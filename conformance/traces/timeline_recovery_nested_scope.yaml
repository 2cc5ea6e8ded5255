requirements: [recovery.ordinal, recovery.supersedes, recovery.from]
why: A recovery in one pass leaves the other passes alone, and the run's next recovery has the next number.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: scan
      for_each:
        in: [1, 2]
        as: n
        steps:
          - {id: look, action: lab.look, on_fail: {recover: {from: this_step}}}
        result: "{{ look.n }}"
    - {id: ship, action: lab.look, on_fail: {recover: {from: this_step}}}
  outputs: {ns: "{{ scan.items }}"}
timeline:
  version: 2
  handles:
    first: {kind: action, path: "scan[0].look", attempt: 1, generation: 0}
    second: {kind: action, path: "scan[1].look", attempt: 1, generation: 0}
    again: {kind: action, path: "scan[1].look", attempt: 1, generation: 1}
    ship: {kind: action, path: ship, attempt: 1, generation: 1}
    ship2: {kind: action, path: ship, attempt: 1, generation: 2}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: first-succeeds, deliver: {to: first, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: second-fails, deliver: {to: second, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: again-starts, await: again, expect: {snapshot: {steps: {scan: active}, bindings: {"scan[0].look": {n: 1}}}}}
    - {id: again-succeeds, deliver: {to: again, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: ship2-starts, await: ship2, expect: {}}
    - {id: ship2-succeeds, deliver: {to: ship2, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {snapshot: {generations: {root: 2}}, retained: {recovery: {automatic_count: 1}}}}
  windows:
    - from: first-starts
      through: end
      ordered:
        - {kind: recovery, phase: begin, scope: "scan[1]", from: 0, to: 1, redo: ["scan[1].look"]}
        - {kind: recovery, phase: begin, scope: root, from: 1, to: 2, redo: [ship]}
expect:
  outcome: completed
  outputs: {ns: [1, 2]}
