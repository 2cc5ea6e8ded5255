requirements: [validation.feature.agent, validation.results.deployment]
why: A validator that cannot run an agent finds it supported on a deployment that can.
validator_claims: {without_capabilities: [wf.agent]}
workfile:
  steps: [{id: a, agent: {prompt: Hello, model: small}}]
capabilities: [wf.agent]
expect: []
expect_results: {deployment: supported}
