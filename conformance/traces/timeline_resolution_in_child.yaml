requirements: [call.hold, resolve.decision]
why: A child's hold holds its caller too, and one decision frees both.
requires_profiles: [durable-execution]
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml, retry: 2, on_fail: continue}
  outputs: {sub: "{{ sub }}"}
files:
  child.yaml: |
    steps: [{id: pay, action: lab.pay}]
    outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: sub.pay, attempt: 1, generation: 0}
    child: {kind: child, path: sub, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {snapshot: {runs: {root: held, sub: held}}}}
    - {id: pay-resolved, resolve: {to: pay, actor: ann, outcome: success, result: {id: p}}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {snapshot: {runs: {root: active, sub: completed}}}}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled-3, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: completed, result: {id: p}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: pay-starts, through: end, counts: [{match: {kind: start, work: {kind: action}}, exactly: 1}]}
expect:
  outcome: completed
  outputs: {sub: {id: p}}
