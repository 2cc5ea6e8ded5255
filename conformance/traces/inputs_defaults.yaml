why: An input that is left out has its default, or is null, and one that is given wins over its default.
requirements: [inputs.binding, inputs.optional, run.outputs]
requires_profiles: []
workfile:
  inputs:
    given: {type: int, default: 1}
    falsy: {type: bool, default: true}
    left: {type: int, default: 2}
    maybe: {type: string, nullable: true}
    order: {fields: {id: string, count: {type: int, default: 3}}}
  steps:
    - {id: a, set: "{{ inputs }}"}
  outputs: {all: "{{ a }}"}
inputs: {given: 0, falsy: false, order: {id: A1}}
expect:
  outcome: completed
  steps: {a: succeeded}
  outputs: {all: {given: 0, falsy: false, left: 2, maybe: null, order: {id: A1, count: 3}}}
