workfile: |
  steps: []
  steps: []
expect: [document.syntax]
expect_results: {document: invalid}
