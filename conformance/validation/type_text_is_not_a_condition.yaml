requirements: [code.type.mismatch, validation.type.condition]
why: Text and an int are not conditions.
needs: resolution
workfile:
  inputs: {a: string, n: int}
  steps:
    - {id: one, when: "{{ inputs.a }} == 'x'", set: 1}
    - {id: two, when: inputs.n > 1, set: 1}
    - {id: three, when: "{{ inputs.n }}", set: 1}
expect: [type.mismatch]
x-errors: 3
x-says: ["{{ inputs.a == 'x' }}", "{{ inputs.n > 1 }}", nothing is coerced]
