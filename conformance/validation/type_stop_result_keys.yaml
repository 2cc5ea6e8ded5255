requirements: [code.type.mismatch, validation.type.stop_result]
why: A stop's result lacks one of the outputs.
needs: resolution
workfile:
  steps: [{id: early, stop: {result: {a: 1}}}]
  outputs: {a: 1, b: 2}
expect: [type.mismatch]
x-says: [needs b]
