why: A tool's unknown outcome holds the run at that call, and the model is not told.
requirements: [agent.policy, unknown.halt]
capability: wf.agent
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      retry: 2
agents:
  - {step: a, proposals: [{tool: lab.pay, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: unknown}
  - {step: "a[0]", outcome: success, result: {id: x}}
expect:
  outcome: held
  held_at: {step: "a[0]", code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {"a[0]": 1}
