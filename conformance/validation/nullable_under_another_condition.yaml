requirements: [code.type.nullable, validation.null.when]
why: A conditional step may be null under a condition that is not its own.
needs: resolution
workfile:
  inputs: {go: bool, other: bool}
  steps:
    - {id: a, when: "{{ inputs.go }}", action: lab.look}
    - {id: b, when: "{{ inputs.other }}", set: "{{ a.n + 1 }}"}
expect: [type.nullable]
