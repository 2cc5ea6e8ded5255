requirements: [code.type.nullable, validation.narrowing.when]
why: One side of an `or` need not hold, so it removes no null.
needs: resolution
workfile:
  inputs: {n: {type: int, nullable: true}, always: bool}
  steps:
    - {id: a, when: "{{ inputs.n != null or inputs.always }}", set: "{{ inputs.n + 1 }}"}
expect: [type.nullable]
