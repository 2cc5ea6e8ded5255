workfile:
  inputs: {n: int}
  steps:
    - {id: inputs, set: 1}
    - {id: not, set: "{{ inputs.n }}"}
    - {id: both, parallel: {branches: {run: []}}}
expect: [document.name]
x-errors: 3
