why: A hold in a child holds the root, under the path of the child's step, and is no failure of the call.
requirements: [call.hold, unknown.halt]
capability: wf.composition
requires_profiles: [durable-execution]
files:
  child.yaml: "steps: [{id: a, action: lab.pay}]"
workfile:
  steps:
    - {id: c, call: child.yaml, retry: 2, on_fail: continue}
actions:
  - {step: c.a, outcome: unknown}
  - {step: c.a, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: c.a, code: flow.action_ambiguous}
  steps: {c: not_run, c.a: not_run}
  dispatched: {c.a: 1}
