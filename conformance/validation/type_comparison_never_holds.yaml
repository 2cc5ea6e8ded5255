requirements: [code.type.mismatch]
why: A comparison that can never hold is a mistake.
needs: resolution
workfile:
  inputs: {n: int}
  steps: [{id: a, set: "{{ inputs.n == '5' }}"}]
expect: [type.mismatch]
