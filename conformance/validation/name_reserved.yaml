requirements: [code.document.name, validation.name.free]
why: Steps and a branch are named by a keyword or a reserved name.
needs: resolution
workfile:
  inputs: {n: int}
  steps:
    - {id: inputs, set: 1}
    - {id: not, set: "{{ inputs.n }}"}
    - {id: both, parallel: {branches: {run: []}}}
expect: [document.name]
x-errors: 3
