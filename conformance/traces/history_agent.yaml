requirements: [replay.recorded_delegates]
why: An agent's tool calls and result are recorded, and neither the model nor a tool is asked again.
requires_profiles: [durable-execution, replay]
capability: wf.agent
workfile:
  steps:
    - id: triage
      agent: {prompt: Count them, tools: [lab.look], output: {fields: {n: int}}}
  outputs: {n: "{{ triage.n }}"}
files:
  next.yaml: |
    steps:
      - id: triage
        agent: {prompt: Count them, tools: [lab.look], output: {fields: {n: int}}}
      - {id: pay, action: lab.pay, with: {n: "{{ triage.n }}"}}
    outputs: {n: "{{ triage.n }}"}
agents:
  - {step: triage, proposals: [{tool: lab.look, arguments: {n: 1}}, {result: {n: 3}}]}
actions: [{step: "triage[0]", outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {triage: succeeded}, outputs: {n: 3}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      dispatch: {"triage@0#agent": succeeded, "triage[0]@0#1": succeeded}
      contexts: {"triage@0#agent": {kind: agent}}
    payloads:
      "agent-tools:triage@0#agent": {class: results, value: '[{"arguments":{"n":1},"result":{"n":2},"tool":"lab.look"}]'}
      "result:triage@0#agent": {class: results, value: '{"n":3}'}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect:
        status: matched
        evaluations: [{boundary: "triage@0#agent", value: '{"prompt":"Count them"}'}, {boundary: root.outputs, value: '{"n":3}'}]
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "triage@0#agent"}
          - {kind: reuse, boundary: "triage[0]@0#1"}
          - {kind: live, boundary: "pay@0#1", complete: true}
        effects: [{kind: action, boundary: "pay@0#1", arguments: '{"n":3}', after: 3}]
