workfile:
  inputs: {n: int}
  steps: [{id: a, set: "{{ inputs.n == '5' }}"}]
expect: []
x-warns: [warning.comparison]
