requirements: [code.document.syntax, validation.syntax.subset, validation.results.document]
why: A key is given twice.
workfile: |
  steps: []
  steps: []
expect: [document.syntax]
expect_results: {document: invalid}
