why: An agent's request, its tool calls and its result are removed one by one, and each leaves the others.
requirements: [replay.missing_payload, replay.reconstruct.needs]
requires_profiles: [durable-execution, replay]
capability: wf.agent
workfile:
  steps:
    - {id: triage, agent: {prompt: Count them, tools: [lab.look], output: {fields: {n: int}}}}
agents:
  - {step: triage, proposals: [{tool: lab.look, arguments: {n: 1}}, {result: {n: 3}}]}
actions: [{step: "triage[0]", outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {triage: succeeded}}
reduce: [arguments]
history:
  version: 1
  at: terminal
  expect: {payloads: {"result:triage@0#agent": {class: results, value: '{"n":3}'}}}
  reductions:
    - {id: tools, from: original, remove: ["agent-tools:triage@0#agent"]}
    - {id: result, from: original, remove: ["result:triage@0#agent"]}
  operations:
    - {id: show, operation: reconstruct, view: reduced, expect: {status: reconstructed}}
    - id: without_tools
      operation: reevaluate
      view: tools
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "triage@0#agent", class: results}}
    - id: without_result
      operation: reconstruct
      view: result
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "triage@0#agent", class: results}}
