requirements: [code.deployment.capability, validation.feature.durable]
why: An undo is unsupported where only durable-execution is lacking.
needs: resolution
workfile:
  steps: [{id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}]
profiles: [replay, stateful-workflow]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
x-warns: [warning.ignored]
