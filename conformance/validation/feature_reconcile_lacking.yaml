requirements: [code.deployment.capability, validation.feature.durable]
why: Reconciling is unsupported where only durable-execution is lacking.
needs: resolution
workfile:
  steps: [{id: a, action: lab.pay, on_unknown: {reconcile: {happened: true, result: {id: p1}}}}]
profiles: [replay, stateful-workflow]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
