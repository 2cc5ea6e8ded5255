requirements: [validation.results.warnings]
why: A handler, a step and a state that are never reached are no error.
validator_claims: {profiles: [stateful-workflow]}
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
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.unreachable]
x-says: [this handler is never, this step is never, to island]
