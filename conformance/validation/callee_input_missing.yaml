requirements: [validation.callee.inherited, catalog.input_missing]
why: What could not be judged in a callee leaves its caller incomplete.
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "steps: [{id: b, action: lab.look}]"}
resolution: [{kind: connector, namespace: lab, outcome: input_missing}]
expect: []
expect_results: {document: valid, resolved: incomplete, deployment: incomplete}
