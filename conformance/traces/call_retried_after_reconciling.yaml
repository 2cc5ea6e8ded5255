why: A write that is known not to have happened is no longer in doubt, so the call is retried.
requirements: [retry.whole, reconcile.no_effect]
capability: wf.composition
requires_profiles: [durable-execution]
files:
  child.yaml: "steps: [{id: a, action: lab.pay, on_unknown: {reconcile: {happened: false, result: {id: x}}}}]"
workfile:
  steps:
    - {id: c, call: child.yaml, retry: 2}
actions:
  - {step: c.a, outcome: unknown}
  - {step: c.a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {c: succeeded, c.a: succeeded}
  dispatched: {c.a: 2}
