why: Ints, floats, timestamps and durations reach a step as what they are declared to be.
requirements: [inputs.binding, set.value]
requires_profiles: []
workfile:
  inputs: {big: int, whole: number, real: number, at: timestamp, span: duration}
  steps:
    - {id: a, set: ["{{ inputs.big }}", "{{ inputs.whole }}", "{{ inputs.real }}"]}
    - {id: b, set: "{{ inputs.at + inputs.span }}"}
inputs: {big: 9223372036854775807, whole: 1, real: 1.0, at: "2026-03-01T09:00:00+01:00", span: 90m}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded}
  bindings: {a: [9223372036854775807, 1, 1.0], b: "2026-03-01T09:30:00Z"}
