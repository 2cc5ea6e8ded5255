requirements: [code.document.structure]
why: Steps with no kind, two kinds and no ID.
workfile:
  steps:
    - {id: none}
    - {id: two, set: 1, wait: 1s}
    - {set: "{{ none.x + two.y }}"}
expect: [document.structure]
x-errors: 3
