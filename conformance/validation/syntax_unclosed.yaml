requirements: [code.document.syntax, validation.results.order, validation.results.level]
why: What does not parse is invalid at both levels, and its deployment is not judged.
workfile: |
  steps: [{id: a, set: 1}
expect: [document.syntax]
expect_results: {document: invalid, resolved: invalid, deployment: incomplete}
