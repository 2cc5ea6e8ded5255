requirements: [validation.results.warnings]
why: Keys without an effect are no error.
capability: wf.wait_for
workfile:
  steps:
    - {id: b, wait_for: {event: paid}, on_timeout: continue, retry: {attempts: 2, backoff: 2}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.ignored]
x-says: [no timeout, without a delay]
