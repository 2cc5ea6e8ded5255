requirements: [validation.feature.agent, validation.feature.core]
why: An agent needs wf.agent and nothing else.
workfile:
  steps: [{id: a, agent: {prompt: Hello, model: small}}]
capabilities: [wf.agent]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
