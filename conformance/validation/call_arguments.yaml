requirements: [code.call.arguments]
why: A callee's inputs are checked at each call.
needs: resolution
capability: wf.composition
workfile:
  steps:
    - {id: a, call: child.yaml, with: {n: one, extra: 1}}
    - {id: b, call: child.yaml}
files:
  child.yaml: "{inputs: {n: int}, steps: []}"
expect: [call.arguments]
x-errors: 3
