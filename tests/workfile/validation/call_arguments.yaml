workfile:
  steps:
    - {id: a, call: child.yaml, with: {n: one, extra: 1}}
    - {id: b, call: child.yaml}
files:
  child.yaml: "{inputs: {n: int}, steps: []}"
expect: [call.arguments]
x-errors: 3
