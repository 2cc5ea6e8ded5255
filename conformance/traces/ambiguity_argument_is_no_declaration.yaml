why: A connector's own argument called `idempotent` does not make its write safe to repeat.
requirements: [unknown.reissue, unknown.halt]
requires_profiles: [durable-execution]
manifests:
  - {connector: bank, version: 1.0.0, actions: {pay: {effect: write, arguments: {idempotent: bool}}}}
workfile:
  steps:
    - {id: a, action: bank.pay, with: {idempotent: true}, retry: 2}
actions:
  - {step: a, outcome: unknown}
  - {step: a, outcome: success, result: 1}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: [{idempotent: true}]}
