requirements: [validation.feature.durable, validation.feature.core]
why: An undo needs durable-execution and nothing else.
workfile:
  steps: [{id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}]
capabilities: []
profiles: [durable-execution]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.ignored]
