requirements: [code.type.nullable, validation.null.handler]
why: A handler without a result leaves null.
needs: resolution
workfile:
  steps:
    - {id: a, action: lab.look, catch: [{steps: []}]}
    - {id: b, set: "{{ a.n + 1 }}"}
expect: [type.nullable]
