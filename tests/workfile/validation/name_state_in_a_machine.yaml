workfile:
  initial: a
  states: {a: {final: true, steps: [{id: state, set: 1}]}}
expect: [document.name]
