requirements: [code.document.syntax, validation.syntax.subset]
why: A value has a tag.
workfile: |
  steps: [{id: a, set: !!binary aGk=}]
expect: [document.syntax]
