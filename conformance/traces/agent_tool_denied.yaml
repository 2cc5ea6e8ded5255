why: A tool that exists but is not listed is not dispatched, and no retry asks the model again.
requirements: [agent.failure, agent.tools]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      retry: 2
agents:
  - {step: a, proposals: [{tool: lab.put, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: agent.tool_denied
  steps: {a: failed}
  codes: {a: agent.tool_denied}
  dispatched: {"a[0]": 0}
