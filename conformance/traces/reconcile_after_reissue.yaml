why: An idempotent write is reconciled only once its attempts are spent.
requirements: [unknown.reissue, unknown.precedence, reconcile.effect]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.charge
      retry: 2
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: success, result: {n: 1}}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded, a.(reconcile).seen: succeeded}
  dispatched: {a: 2, a.(reconcile).seen: 1}
  bindings: {a.id: found 1}
