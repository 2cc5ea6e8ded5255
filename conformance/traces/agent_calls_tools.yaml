why: Each proposed call is dispatched at its position, under the agent's retry, and the result is bound.
requirements: [agent.tools, agent.policy]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      retry: 2
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {n: 1}}, {tool: lab.pay, arguments: {n: 5}}, {result: {n: 2}}]}
actions:
  - {step: "a[0]", outcome: failure, code: lab.busy}
  - {step: "a[0]", outcome: success, result: {n: 1}}
  - {step: "a[1]", outcome: failure, code: lab.busy}
  - {step: "a[1]", outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: {n: 2}}
  dispatched: {"a[0]": [{n: 1}, {n: 1}], "a[1]": [{n: 5}, {n: 5}]}
