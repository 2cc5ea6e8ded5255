why: The agent's read is carried out. Its write gets no made-up response, and no later proposal is delivered.
requirements: [dry_run.agent]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
  outputs: {n: "{{ a.n }}"}
dry_run: true
agents:
  - step: a
    proposals: [{tool: lab.look, arguments: {}}, {tool: lab.pay, arguments: {}}, {result: {n: 1}}]
actions:
  - {step: "a[0]", outcome: success, result: {n: 1}}
  - {step: "a[1]", outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: suppressed}
  dispatched: {"a[0]": 1, "a[1]": 0}
  outputs: {n: null}
