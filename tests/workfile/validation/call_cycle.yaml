workfile:
  steps: [{id: a, call: child.yaml}]
files:
  child.yaml: "steps: [{id: b, call: main.yaml}]"
expect: [call.cycle]
