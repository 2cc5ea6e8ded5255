why: A tool's abort is the run's own, and passes the agent's handler.
requirements: [agent.policy, unknown.abort]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      on_unknown: abort
      catch: [{codes: [flow.action_ambiguous], result: {n: -1}}]
agents:
  - {step: a, proposals: [{tool: lab.pay, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "a[0]", outcome: unknown}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {a: failed}
  codes: {a: flow.action_ambiguous}
  dispatched: {"a[0]": 1}
