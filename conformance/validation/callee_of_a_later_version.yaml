requirements: [code.deployment.version, validation.callee.inherited]
why: Nothing is known of the inputs and outputs of a callee that cannot be read.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml, with: {n: 1}}]
  outputs: {n: "{{ a.n }}"}
files: {child.yaml: "{version: 2, steps: []}"}
expect: [deployment.version]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}
