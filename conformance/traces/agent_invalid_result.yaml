why: A float is not the int that `output` asks for.
requirements: [agent.failure]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
agents:
  - {step: a, proposals: [{result: {n: 1.0}}]}
expect:
  outcome: failed
  code: agent.invalid_result
  steps: {a: failed}
  codes: {a: agent.invalid_result}
