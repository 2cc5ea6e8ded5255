requirements: [validation.feature.durable, validation.feature.core]
why: Reconciling needs durable-execution and nothing else.
workfile:
  steps: [{id: a, action: lab.pay, on_unknown: {reconcile: {happened: true, result: {id: p1}}}}]
capabilities: []
profiles: [durable-execution]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
