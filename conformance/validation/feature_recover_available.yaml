requirements: [validation.feature.durable, validation.feature.core]
why: A recovery needs durable-execution and nothing else.
workfile:
  steps: [{id: a, action: lab.look, on_fail: {recover: {from: this_step}}}]
capabilities: []
profiles: [durable-execution]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
