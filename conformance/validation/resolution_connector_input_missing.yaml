requirements: [catalog.input_missing, validation.results.incomplete]
why: Without input for the connector, its unknown member is no error, and nothing is valid as resolved.
workfile:
  steps: [{id: a, action: lab.peek}]
resolution:
  - kind: connector
    namespace: lab
    outcome: input_missing
expect: []
expect_results: {document: valid, resolved: incomplete, deployment: incomplete}
