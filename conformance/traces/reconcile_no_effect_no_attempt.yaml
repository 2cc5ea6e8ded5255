why: Finding that nothing happened grants no attempt.
requirements: [reconcile.no_effect, unknown.budget]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.pay
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
actions:
  - {step: a, outcome: unknown}
  - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.attempts_exhausted
  steps: {a: failed, a.(reconcile).seen: succeeded}
  codes: {a: flow.attempts_exhausted}
  dispatched: {a: 1}
