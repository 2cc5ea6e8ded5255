requirements:
  - validation.null.removed
  - validation.narrowing.operand
  - validation.narrowing.conditional
  - validation.narrowing.when
  - validation.narrowing.guard
why: Each way to rule out null within a list of steps.
workfile:
  inputs: {n: {type: int, nullable: true}, table: {type: map, items: {type: int, nullable: true}}, key: string}
  steps:
    - {id: a, set: "{{ inputs.n != null and inputs.n > 1 }}"}
    - {id: b, set: "{{ inputs.n == null or inputs.n > 1 }}"}
    - {id: c, set: "{{ 0 if not (inputs.n != null) else inputs.n + 1 }}"}
    - {id: d, when: "{{ null != inputs.n }}", set: "n is {{ inputs.n }}"}
    - {id: e, set: "{{ (inputs.n | default(0)) + (inputs.n | required) }}"}
    - {id: f, set: "{{ inputs.table[inputs.key] != null and inputs.table[inputs.key] > 1 }}"}
    - {id: g, when: "{{ inputs.n == null }}", fail: no number}
    - {id: h, set: "{{ inputs.n + 1 }} {{ d }}"}
expect: []
