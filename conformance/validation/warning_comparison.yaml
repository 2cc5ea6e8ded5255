requirements: [validation.results.warnings]
why: A comparison that never holds is no error.
workfile:
  inputs: {n: int}
  steps: [{id: a, set: "{{ inputs.n == '5' }}"}]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.comparison]
