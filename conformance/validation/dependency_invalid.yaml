requirements: [code.dependency.invalid, validation.callee.invalid]
why: A callee's own mistake has another code in its caller.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files:
  child.yaml: "steps: [{id: b}]"
expect: [dependency.invalid]
