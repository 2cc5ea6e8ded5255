requirements: [code.document.structure]
why: A body's steps are one mapping.
workfile:
  steps:
    - {id: loop, for_each: {in: [1], steps: {id: a, set: 1}}}
  outputs: {a: "{{ loop.items[0].a }}"}
expect: [document.structure]
