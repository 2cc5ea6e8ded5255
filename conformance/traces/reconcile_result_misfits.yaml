why: A write that is said to have happened, with no result of its type, holds the run.
requirements: [reconcile.failure]
requires_profiles: [durable-execution]
workfile:
  inputs: {found: {fields: {id: string}, nullable: true}}
  steps:
    - {id: a, action: lab.pay, on_unknown: {reconcile: {happened: true, result: "{{ inputs.found }}"}}}
actions:
  - {step: a, outcome: unknown}
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: 1}
