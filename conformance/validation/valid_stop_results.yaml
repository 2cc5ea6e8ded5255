requirements: [validation.type.stop_result]
why: A stop's result has the keys of the outputs.
workfile:
  inputs: {quick: bool}
  steps:
    - {id: early, when: "{{ inputs.quick }}", stop: {reason: quick, result: {n: 0.5}}}
  outputs: {n: 1}
expect: []
