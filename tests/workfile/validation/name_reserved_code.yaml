workfile:
  steps: [{id: a, fail: {code: flow.timeout}}]
expect: [document.name]
