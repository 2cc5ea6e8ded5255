why: A result may come in the last turn, but not after it.
requirements: [agent.max_turns]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - {id: just, agent: {prompt: Help., tools: [lab.look], output: int, max_turns: 2}}
    - {id: over, agent: {prompt: Help., tools: [lab.look], output: int, max_turns: 2}}
agents:
  - {step: just, proposals: [{tool: lab.look, arguments: {}}, {result: 1}]}
  - {step: over, proposals: [{tool: lab.look, arguments: {}}, {tool: lab.look, arguments: {}}, {result: 1}]}
actions:
  - {step: "just[0]", outcome: success, result: {n: 1}}
  - {step: "over[0]", outcome: success, result: {n: 1}}
  - {step: "over[1]", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: agent.max_turns
  steps: {just: succeeded, over: failed}
  codes: {over: agent.max_turns}
  bindings: {just: 1}
