requirements: [call.cancelled, call.cancelled_retry, late.ignored]
why: Cancelling a child fails its call, which is not retried, and the caller goes on.
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml, retry: 2, on_fail: continue}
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
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: cancel
      cancel: sub
      expect: {snapshot: {runs: {root: active, sub: cancelled}, steps: {sub: active, sub.fetch: cancelled}}}
    - {id: settled-2, settle: true, expect: {}}
    - id: fetch-is-late
      deliver: {to: fetch, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled-3, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: cancelled}, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: fetch-starts
      through: end
      counts:
        - {match: {kind: start, work: {kind: child}}, exactly: 1}
        - {match: {kind: cancel-effective, path: root}, exactly: 0}
expect:
  outcome: completed
  codes: {sub: flow.cancelled}
