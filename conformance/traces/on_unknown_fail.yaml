why: "`fail` passes an unknown outcome to the handlers with its details, and not to retry."
requirements: [unknown.fail, catch.error]
requires_profiles: []
workfile:
  steps:
    - id: a
      action: lab.pay
      retry: 2
      on_unknown: fail
      catch: [{result: {id: "{{ error.code }} {{ error.details.ticket }}"}}]
    - {id: b, action: lab.pay, retry: {attempts: 2, on: [flow.action_ambiguous]}, on_unknown: fail, on_fail: continue}
actions:
  - {step: a, outcome: unknown, details: {ticket: 7}}
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: unknown}
  - {step: b, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded, b: failed}
  codes: {a: flow.action_ambiguous, b: flow.action_ambiguous}
  dispatched: {a: 1, b: 1}
  bindings: {a.id: flow.action_ambiguous 7, b: null}
