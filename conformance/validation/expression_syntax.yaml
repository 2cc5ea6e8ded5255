requirements: [code.expression.syntax]
why: Expressions that do not parse.
needs: resolution
workfile:
  steps:
    - {id: a, set: "{{ 1 + }}"}
    - {id: b, when: "{{ a.x && true }}", set: "{{ a.y }}"}
    - {id: c, set: "{{ b }}!"}
expect: [expression.syntax]
x-errors: 2
