requirements: [code.document.syntax, validation.syntax.subset]
why: A file has two documents.
workfile: |
  steps: []
  ---
  steps: []
expect: [document.syntax]
