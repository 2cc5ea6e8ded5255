requirements: [code.type.mismatch, validation.type.enum]
why: Comparisons and cases that no value of the type can meet.
needs: resolution
workfile:
  inputs: {size: {enum: [small, large]}, loud: bool, n: int}
  steps:
    - {id: a, set: ["{{ inputs.size == 'smal' }}", "{{ inputs.size in ['small', 'huge'] }}"]}
    - {id: b, route: {on: "{{ inputs.size }}", cases: {small: [], lrage: []}}}
    - {id: c, route: {on: "{{ inputs.loud }}", cases: {yes: []}}}
    - {id: d, route: {on: "{{ inputs.n }}", cases: {01: []}}}
expect: [type.mismatch]
x-errors: 5
x-says: [did you mean small, did you mean large]
