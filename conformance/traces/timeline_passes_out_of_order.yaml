requirements: [for_each.order, for_each.concurrency]
why: A third pass starts only when one of two has ended, and the items keep their order.
requires_profiles: []
workfile:
  steps:
    - id: scan
      for_each: {in: [1, 2, 3], as: n, concurrency: 2, steps: [{id: look, action: lab.look}], result: "{{ look.n }}"}
  outputs: {ns: "{{ scan.items }}"}
timeline:
  version: 1
  handles:
    first: {kind: action, path: "scan[0].look", attempt: 1}
    second: {kind: action, path: "scan[1].look", attempt: 1}
    third: {kind: action, path: "scan[2].look", attempt: 1}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: second-starts, await: second, expect: {}}
    - {id: settled, settle: true, expect: {absent: {steps: ["scan[2].look"]}}}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {n: 20}}, expect: {status: applied}}
    - {id: third-starts, await: third, expect: {}}
    - {id: third-succeeds, deliver: {to: third, outcome: success, result: {n: 30}}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {snapshot: {steps: {scan: active}}}}
    - {id: first-succeeds, deliver: {to: first, outcome: success, result: {n: 10}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {ns: [10, 20, 30]}
