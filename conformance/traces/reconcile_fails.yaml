why: A write that cannot be reconciled holds the run, past its retry and its handler.
requirements: [reconcile.failure]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.pay
      retry: 2
      catch: [{result: {id: none}}]
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
actions:
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run, a.(reconcile).seen: failed}
  codes: {a.(reconcile).seen: lab.busy}
  dispatched: {a: 1}
