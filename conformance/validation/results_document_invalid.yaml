requirements: [code.type.mismatch, validation.results.order, validation.results.level]
why: An invalid document is invalid as resolved, and never supported.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 1 + 'x' }}"}]
expect: [type.mismatch]
expect_results: {document: invalid, resolved: invalid, deployment: incomplete}
