requirements: [code.dependency.invalid, code.deployment.connection, validation.callee.invalid]
why: A callee's mistake is not hidden by a lack that comes before it.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "steps: [{id: b, action: lab.look, connection: absent}, {id: c}]"}
expect: [dependency.invalid, deployment.connection]
expect_results: {document: valid, resolved: invalid, deployment: unsupported}
