why: A handler takes the agent's own failures and those of its tools.
requirements: [agent.failure, catch.first_match]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      catch: [{codes: [agent.*], result: {n: -1}}]
    - id: b
      agent: {prompt: Help., tools: [lab.look], output: {fields: {n: int}}}
      catch: [{result: {n: "{{ error.details.left }}"}}]
agents:
  - {step: a, proposals: [{result: {n: text}}]}
  - {step: b, proposals: [{tool: lab.look, arguments: {}}, {result: {n: 1}}]}
actions:
  - {step: "b[0]", outcome: failure, code: lab.busy, details: {left: 4}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded}
  codes: {a: agent.invalid_result, b: lab.busy}
  bindings: {a: {n: -1}, b: {n: 4}}
