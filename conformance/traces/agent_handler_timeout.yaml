why: The timeout bounds the agent with its tools, and goes to its handler.
requirements: [timeout.step]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      timeout: 1m
      catch: [{codes: [flow.timeout], result: {n: -1}}]
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {}}, {tool: lab.look, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: success, result: {n: 1}}
deadlines: [a]
expect:
  outcome: completed
  steps: {a: succeeded}
  codes: {a: flow.timeout}
  dispatched: {"a[0]": 1, "a[1]": 1}
  bindings: {a: {n: -1}}
