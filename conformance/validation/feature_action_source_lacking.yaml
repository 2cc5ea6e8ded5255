requirements: [code.deployment.capability, validation.feature.action_source]
why: A source is unsupported where only wf.action-source is lacking.
needs: resolution
workfile:
  steps: [{id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}}]
capabilities: [wf.agent, wf.composition, wf.schedule, wf.template, wf.trigger, wf.wait_for]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
