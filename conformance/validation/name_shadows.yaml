requirements: [code.document.name, validation.name.free]
why: An ID and a loop's name are already visible.
needs: resolution
workfile:
  steps:
    - {id: a, set: 1}
    - {id: a, set: two}
    - {id: outer, for_each: {in: [[1]], steps: [{id: inner, for_each: {in: "{{ item }}", steps: []}}]}}
expect: [document.name]
x-errors: 2
