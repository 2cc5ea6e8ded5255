requirements: [code.deployment.dependency, validation.callee.inherited, catalog.content_unavailable]
why: A callee's absent connector leaves its caller incomplete and unsupported.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "steps: [{id: b, action: lab.look}]"}
resolution: [{kind: connector, namespace: lab, outcome: content_unavailable, version: 1.0.0}]
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}
