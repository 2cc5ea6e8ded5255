requirements: [code.type.nullable, validation.type.join]
why: A handler that gives null makes its step nullable.
needs: resolution
workfile:
  steps:
    - {id: a, set: "{{ 1 // 1 }}", catch: [{codes: [fault.division], result: null}]}
    - {id: b, set: "{{ a + 1 }}"}
expect: [type.nullable]
