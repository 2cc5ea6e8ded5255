workfile:
  steps: [{id: a, call: child.yaml}]
files:
  child.yaml: "steps: [{id: b}]"
expect: [dependency.invalid]
