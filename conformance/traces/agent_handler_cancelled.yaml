why: Cancelling the run during a tool call passes the agent's handler.
requirements: [cancel.run]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      catch: [{steps: [{id: noted, set: 1}], result: {n: -1}}]
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {}}, {result: {n: 1}}]}
cancel_after: "a[0]"
expect:
  outcome: cancelled
  steps: {a: cancelled, a.(catch).noted: not_run}
  dispatched: {"a[0]": 1}
