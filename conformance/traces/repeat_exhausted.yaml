why: "`until` may hold in the very last pass. If it does not, the step fails after exactly `max` of them."
requirements: [repeat.exhausted, repeat.until]
requires_profiles: []
workfile:
  steps:
    - {id: just, repeat: {steps: [{id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 2}}
    - {id: never, repeat: {steps: [{id: b, set: 0}], until: "{{ b > 0 }}", max: 2}}
actions:
  - {step: "just[0].a", outcome: success, result: {n: 0}}
  - {step: "just[1].a", outcome: success, result: {n: 5}}
expect:
  outcome: failed
  code: flow.repeat_exhausted
  steps:
    just: succeeded
    "just[0].a": succeeded
    "just[1].a": succeeded
    never: failed
    "never[0].b": succeeded
    "never[1].b": succeeded
    "never[2].b": not_run
  codes: {never: flow.repeat_exhausted}
