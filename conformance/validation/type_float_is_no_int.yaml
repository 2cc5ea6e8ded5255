requirements: [code.action.arguments, validation.type.conversion]
why: A float does not fit an int, though it be whole.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look, with: {n: "{{ 6 / 3 }}"}}]
expect: [action.arguments]
