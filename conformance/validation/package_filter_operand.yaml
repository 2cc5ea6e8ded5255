requirements: [code.type.mismatch, package.use]
why: A packaged filter's operand has the wrong type.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ [5] | units.cents }}"}]
expect: [type.mismatch]
