why: A failure in a state's steps fails the run, and no transition is taken.
requirements: [states.transition, step.order]
requires_profiles: [stateful-workflow]
workfile:
  initial: one
  states:
    one: {steps: [{id: a, action: lab.look}], to: two}
    two: {final: true, steps: [{id: b, set: 1}]}
actions:
  - {step: "one[0].a", outcome: failure, code: lab.busy}
expect:
  outcome: failed
  code: lab.busy
  steps: {"one[0].a": failed, "two[1].b": not_run}
  codes: {"one[0].a": lab.busy}
