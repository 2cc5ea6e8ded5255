why: A write that its timeout cut off is reconciled, but has no time left for the attempts that remain.
requirements: [reconcile.no_effect, timeout.step, unknown.cut_off]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.pay
      retry: 3
      timeout: 1m
      on_unknown:
        reconcile:
          steps: [{id: seen, action: lab.look}]
          happened: "{{ seen.n > 0 }}"
          result: {id: "found {{ seen.n }}"}
actions:
  - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
deadlines: [a]
expect:
  outcome: failed
  code: flow.timeout
  steps: {a: failed, a.(reconcile).seen: succeeded}
  codes: {a: flow.timeout}
  dispatched: {a: 1}
