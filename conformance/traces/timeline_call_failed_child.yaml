requirements: [call.failure, catch.error]
why: A child's failure starts its caller's handler only when the caller is told.
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - id: sub
      call: child.yaml
      catch: [{steps: [{id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}], result: {n: 0}}]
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
    tell: {kind: action, path: sub.(catch).tell, attempt: 1}
  operations:
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: fetch-fails, deliver: {to: fetch, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - id: settled
      settle: true
      expect: {snapshot: {runs: {root: active, sub: failed}}, absent: {steps: [sub.(catch).tell]}}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - {id: tell-starts, await: tell, expect: {}}
    - {id: tell-succeeds, deliver: {to: tell, outcome: success, result: null}, expect: {status: applied}}
    - {id: end, settle: true, expect: {snapshot: {bindings: {sub: {n: 0}, sub.(catch).tell: null}}}}
  windows:
    - {from: fetch-starts, through: end, counts: [{match: {kind: output-start, path: sub}, exactly: 0}]}
expect:
  outcome: completed
  dispatched: {sub.(catch).tell: [{value: lab.declined}]}
