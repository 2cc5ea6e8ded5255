requirements: [code.type.nullable, validation.narrowing.guard]
why: A fail that the run goes on from proves nothing.
needs: resolution
workfile:
  inputs: {n: {type: int, nullable: true}}
  steps:
    - {id: a, when: "{{ inputs.n == null }}", fail: none, on_fail: continue}
    - {id: b, set: "{{ inputs.n + 1 }}"}
expect: [type.nullable]
