requirements: [code.document.structure]
why: The document is a list.
workfile: |
  - {id: a, set: 1}
expect: [document.structure]
