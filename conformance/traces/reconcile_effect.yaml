why: A write that is found to have happened binds the reconciled result, and is not issued again.
requirements: [reconcile.steps, reconcile.effect]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.pay
      retry: 2
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
  outputs: {id: "{{ a.id }}"}
actions:
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: success, result: {n: 3}}
  - {step: a, outcome: success, result: {id: again}}
expect:
  outcome: completed
  steps: {a: succeeded, a.(reconcile).seen: succeeded}
  dispatched: {a: 1, a.(reconcile).seen: 1}
  outputs: {id: found 3}
