requirements: [code.type.nullable, validation.narrowing.guard, validation.narrowing.where]
why: A test holds neither beyond its body nor for other items.
needs: resolution
workfile:
  inputs: {n: {type: int, nullable: true}, all: {type: list, items: {type: int, nullable: true}}}
  steps:
    - {id: loop, for_each: {in: [], as: x, steps: [{id: a, when: "{{ inputs.n == null }}", fail: none}]}}
    - {id: b, set: "{{ inputs.n + 1 }}"}
    - {id: c, set: "{{ inputs.all | where(item != null and (inputs.all | any(item > 1))) }}"}
expect: [type.nullable]
x-errors: 2
