requirements: [code.call.cycle]
why: A callee calls the first file.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files:
  child.yaml: "steps: [{id: b, call: main.yaml}]"
expect: [call.cycle]
