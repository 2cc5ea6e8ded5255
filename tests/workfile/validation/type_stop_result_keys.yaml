workfile:
  steps: [{id: early, stop: {result: {a: 1}}}]
  outputs: {a: 1, b: 2}
expect: [type.mismatch]
x-says: [needs b]
