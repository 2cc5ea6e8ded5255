requirements: [code.deployment.capability, validation.feature.schedule]
why: A schedule is unsupported where only wf.schedule is lacking.
needs: resolution
workfile:
  triggers: [{on: time.schedule, with: {cron: "0 2 * * *"}}]
  steps: []
capabilities: [wf.action-source, wf.agent, wf.composition, wf.template, wf.trigger, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
