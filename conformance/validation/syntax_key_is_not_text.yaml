requirements: [code.document.syntax, validation.syntax.subset]
why: An expression without quotes is a mapping whose key is a mapping.
workfile: |
  steps:
    - id: a
      set: {{ run.id }}
expect: [document.syntax]
