why: Arguments of the wrong type are not dispatched.
requirements: [agent.failure, agent.tools]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
agents:
  - {step: a, proposals: [{tool: lab.pay, arguments: {n: one}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: agent.invalid_arguments
  steps: {a: failed}
  codes: {a: agent.invalid_arguments}
  dispatched: {"a[0]": 0}
