requirements: [code.expression.filter]
why: Filters that are unknown, or have too many arguments.
needs: resolution
workfile:
  steps:
    - {id: a, set: "{{ [1] | lenght }}"}
    - {id: b, set: "{{ [1] | length(2) }}"}
    - {id: c, set: "{{ [1] | map(item + 1) }}"}
expect: [expression.filter]
x-errors: 3
x-says: [did you mean length, did you mean each]
