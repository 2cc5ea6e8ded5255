why: A write that is found not to have happened takes its next attempt, and each unknown outcome is reconciled anew.
requirements: [reconcile.steps, reconcile.no_effect]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.pay
      retry: 3
      timeout: 1h
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
actions:
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded, a.(reconcile).seen: succeeded}
  dispatched: {a: 3, a.(reconcile).seen: 2}
  bindings: {a: {id: x}}
