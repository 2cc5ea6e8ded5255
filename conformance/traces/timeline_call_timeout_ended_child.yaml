requirements: [late.child, timeout.step, catch.error]
why: "A child completes, but its call times out before it is told: the handler's result stands."
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - id: sub
      call: child.yaml
      timeout: 1m
      catch: [{codes: [flow.timeout], steps: [{id: mend, action: lab.look}], result: {n: "{{ mend.n }}"}}]
  outputs: {n: "{{ sub.n }}"}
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
    mend: {kind: action, path: sub.(catch).mend, attempt: 1}
  operations:
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: fetch-succeeds, deliver: {to: fetch, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {snapshot: {runs: {sub: completed}, steps: {sub: active}}}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: mend-starts, await: mend, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - id: child-is-late
      deliver: {to: child, outcome: completed, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: mend-succeeds, deliver: {to: mend, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {snapshot: {runs: {sub: completed}, bindings: {sub: {n: 2}}}}}
expect:
  outcome: completed
  outputs: {n: 2}
