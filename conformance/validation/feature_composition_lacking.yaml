requirements: [code.deployment.capability, validation.feature.composition]
why: A call is unsupported where only wf.composition is lacking.
needs: resolution
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "steps: []"}
capabilities: [wf.action-source, wf.agent, wf.schedule, wf.template, wf.trigger, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
