requirements: [code.document.structure]
why: A type has a name from another language.
workfile:
  inputs: {n: integer}
  steps: [{id: a, set: "{{ inputs.n + 1 }}"}]
expect: [document.structure]
x-says: [did you mean int]
