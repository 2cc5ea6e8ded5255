requirements: [code.deployment.capability, validation.feature.template]
why: A template is unsupported where only wf.template is lacking.
needs: resolution
workfile:
  steps: [{id: a, template: letter.txt}]
files: {letter.txt: Hello}
capabilities: [wf.action-source, wf.agent, wf.composition, wf.schedule, wf.trigger, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
