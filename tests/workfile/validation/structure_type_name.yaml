workfile:
  inputs: {n: integer}
  steps: [{id: a, set: "{{ inputs.n + 1 }}"}]
expect: [document.structure]
x-says: [did you mean int]
