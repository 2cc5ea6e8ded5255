workfile: |
  - {id: a, set: 1}
expect: [document.structure]
