requirements: [diagnostic.warning.unsafe_continuation]
why: An agent's tool is a write too.
capability: wf.agent
workfile:
  steps: [{id: a, agent: {prompt: Pay, model: small, tools: [lab.pay]}, on_fail: continue}]
expect: []
expect_warnings:
  - {requirement: diagnostic.warning.unsafe_continuation, path: /steps/0, explains: [continuation-bypassed]}
x-warns: [warning.unsafe_continuation]
