requirements: [timeout.step, late.ignored, for_each.concurrency]
why: The pass that a timeout cut off binds nothing when it answers, and the next pass never starts.
requires_profiles: []
workfile:
  steps:
    - id: scan
      for_each: {in: [1, 2, 3], as: n, steps: [{id: look, action: lab.look, with: {n: "{{ n }}"}}]}
      timeout: 1m
      on_fail: continue
    - {id: next, action: lab.look}
  outputs: {scan: "{{ scan }}"}
timeline:
  version: 1
  handles:
    first: {kind: action, path: "scan[0].look", attempt: 1}
    second: {kind: action, path: "scan[1].look", attempt: 1}
    bound: {kind: timer, path: scan, purpose: construct-timeout, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: first-succeeds, deliver: {to: first, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: second-is-late
      deliver: {to: second, outcome: success, result: {n: 2}}
      expect: {status: late, unchanged: true}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 9}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot: {bindings: {"scan[0].look": {n: 1}}}
        absent: {bindings: [scan, "scan[1].look"], attempts: ["scan[1].look#1"]}
  windows:
    - {from: first-starts, through: end, counts: [{match: {kind: step-start, path: "scan[2].look"}, exactly: 0}]}
expect:
  outcome: completed
  outputs: {scan: null}
  steps: {scan: failed, "scan[1].look": cancelled, "scan[2].look": not_run}
  codes: {scan: flow.timeout}
