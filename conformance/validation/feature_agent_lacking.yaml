requirements: [code.deployment.capability, validation.feature.agent]
why: An agent is unsupported where only wf.agent is lacking.
needs: resolution
workfile:
  steps: [{id: a, agent: {prompt: Hello, model: small}}]
capabilities: [wf.action-source, wf.composition, wf.schedule, wf.template, wf.trigger, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
