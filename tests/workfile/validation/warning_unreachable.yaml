workfile:
  initial: a
  states:
    a:
      steps:
        - {id: one, set: 1, catch: [{result: 2}, {codes: [my.code], result: 3}]}
        - {id: end, fail: always}
        - {id: never, set: 1}
    island: {final: true}
expect: []
x-warns: [warning.unreachable]
x-says: [this handler is never, this step is never, to island]
