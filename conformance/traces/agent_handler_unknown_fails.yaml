why: "With on_unknown: fail, a tool's unknown outcome goes to the agent's handler."
requirements: [agent.policy, unknown.fail]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      on_unknown: fail
      catch: [{codes: [flow.action_ambiguous], result: {n: -1}}]
agents:
  - {step: a, proposals: [{tool: lab.pay, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: unknown}
expect:
  outcome: completed
  steps: {a: succeeded}
  codes: {a: flow.action_ambiguous}
  dispatched: {"a[0]": 1}
  bindings: {a: {n: -1}}
