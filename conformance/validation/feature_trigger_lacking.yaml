requirements: [code.deployment.capability, validation.feature.trigger]
why: A connector's trigger is unsupported where only wf.trigger is lacking.
needs: resolution
workfile:
  triggers: [{on: desk.opened, with: {queue: billing}}]
  steps: []
capabilities: [wf.action-source, wf.agent, wf.composition, wf.schedule, wf.template, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
