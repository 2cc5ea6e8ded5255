requirements: [cancel.cascade, late.child, timeout.step]
why: A call's timeout cancels its child, which its read's answer does not bring back.
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml, timeout: 1m, on_fail: continue}
    - {id: next, action: lab.look}
files:
  child.yaml: |
    steps:
      - {id: fetch, action: lab.look}
    outputs: {n: "{{ fetch.n }}"}
timeline:
  version: 1
  handles:
    child: {kind: child, path: sub}
    fetch: {kind: action, path: sub.fetch, attempt: 1}
    bound: {kind: timer, path: sub, purpose: construct-timeout, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: child-starts, await: child, expect: {}}
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: fetch-is-late
      deliver: {to: fetch, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: child-is-late, deliver: {to: child, outcome: cancelled}, expect: {status: late, unchanged: true}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {snapshot: {runs: {sub: cancelled}}, absent: {bindings: [sub, sub.fetch]}}}
  windows:
    - {from: child-starts, through: end, counts: [{match: {kind: output-start, path: sub}, exactly: 0}]}
expect:
  outcome: completed
  steps: {sub: failed, sub.fetch: cancelled}
  codes: {sub: flow.timeout}
