requirements: [code.deployment.capability, validation.feature.durable]
why: A recovery is unsupported where only durable-execution is lacking.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look, on_fail: {recover: {from: this_step}}}]
profiles: [replay, stateful-workflow]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
