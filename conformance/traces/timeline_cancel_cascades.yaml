requirements: [cancel.cascade, late.child, cancel.cutoff]
why: Cancelling the root cancels the child that waits, and leaves the one that has completed as it is.
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - id: both
      parallel: {branches: {a: [{id: slow, call: slow.yaml}], b: [{id: quick, call: child.yaml}]}}
files:
  child.yaml: |
    steps:
      - {id: fetch, action: lab.look}
    outputs: {n: "{{ fetch.n }}"}
  slow.yaml: |
    steps: [{id: nap, wait: 1h}, {id: pay, action: lab.pay}]
timeline:
  version: 1
  handles:
    nap: {kind: timer, path: both.a.slow.nap, purpose: wait, occurrence: 1}
    fetch: {kind: action, path: both.b.quick.fetch, attempt: 1}
    quick: {kind: child, path: both.b.quick}
  operations:
    - {id: nap-starts, await: nap, expect: {}}
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: fetch-succeeds, deliver: {to: fetch, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: nap-is-late, expire: nap, expect: {status: late, unchanged: true}}
    - id: quick-is-late
      deliver: {to: quick, outcome: completed, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - id: end
      settle: true
      expect: {snapshot: {runs: {both.a.slow: cancelled, both.b.quick: completed}}, absent: {bindings: [both.b.quick]}}
  windows:
    - from: cancel
      through: end
      after: {kind: cancel-effective, path: root}
      counts:
        - {match: {kind: start}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
        - {match: {kind: output-start}, exactly: 0}
expect:
  outcome: cancelled
  steps: {both: cancelled, both.a.slow: cancelled, both.b.quick: cancelled, both.a.slow.pay: not_run}
