workfile:
  steps: []
  initial: a
  states: {a: {final: true}}
expect: [document.structure]
