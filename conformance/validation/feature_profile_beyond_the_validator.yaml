requirements: [validation.feature.durable, validation.results.deployment]
why: A validator that cannot recover finds an undo supported on a deployment that can.
validator_claims: {without_profiles: [durable-execution]}
workfile:
  steps: [{id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}]
profiles: [durable-execution]
expect: []
expect_results: {deployment: supported}
x-warns: [warning.ignored]
