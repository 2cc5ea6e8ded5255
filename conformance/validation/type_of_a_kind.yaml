requirements: [code.type.mismatch, validation.type.conversion]
why: Constants of the wrong type in waits, loops, timeouts and routes.
needs: resolution
workfile:
  steps:
    - {id: a, wait: 5}
    - {id: b, wait: tomorrow}
    - {id: c, for_each: {in: {a: 1}, concurrency: many, steps: []}}
    - {id: d, set: 1, timeout: "{{ 'soon' }}"}
    - {id: e, route: {on: 1.5, cases: {a: []}}}
expect: [type.mismatch]
x-errors: 6
x-says: [as in 5s]
