requirements: [code.deployment.capability, validation.feature.wait_for]
why: A wait_for is unsupported where only wf.wait_for is lacking.
needs: resolution
workfile:
  steps: [{id: a, wait_for: {event: paid}}]
capabilities: [wf.action-source, wf.agent, wf.composition, wf.schedule, wf.template, wf.trigger]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
