why: A tool's failure is the step's, and the later proposals are not delivered.
requirements: [agent.failure]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {}}, {tool: lab.pay, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: failure, code: lab.declined}
  - {step: "a[1]", outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {"a[0]": 1, "a[1]": 0}
