requirements: [diagnostic.warning.unsafe_continuation, validation.results.warnings]
why: An abort passes a handler, and the file is still valid and supported.
workfile:
  steps: [{id: pay, action: lab.pay, on_unknown: abort, catch: [{result: {id: none}}]}]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
expect_warnings:
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/0
    explains: [continuation-bypassed, run-terminated, ordinary-failure-remedy, external-write-uncertain]
x-warns: [warning.unsafe_continuation]
