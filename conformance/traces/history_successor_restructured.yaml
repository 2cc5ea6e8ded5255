requirements: [replay.invalidation]
why: A step that is put in, or taken out, invalidates what was recorded from there on.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}"}
inputs: {n: 1}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: pay, outcome: success, result: {id: p1}}
expect:
  outcome: completed
  steps: {look: succeeded, pay: succeeded}
  dispatched: {look: 1, pay: 1}
  outputs: {id: p1}
files:
  longer.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: tell, action: lab.echo, with: {value: 1}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
  shorter.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: longer
      operation: continue
      definition: longer.yaml
      actions:
        - {boundary: "tell@0#1", outcome: success, result: 'true'}
        - {boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: invalidate, boundary: "pay@0#1", discarded: ["pay@0#1"]}
          - {kind: live, boundary: "tell@0#1", complete: true}
        effects:
          - {kind: action, boundary: "tell@0#1", arguments: '{"value":1}', after: 3}
          - {kind: action, boundary: "pay@0#1", arguments: '{"n":200}', after: 3}
        compatibility: []
    - id: shorter
      operation: continue
      definition: shorter.yaml
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: invalidate, boundary: "pay@0#1", discarded: ["pay@0#1"]}]
        state: {facts: {runs: {root: completed}}, payloads: {"output:root": {class: outputs, value: '{}'}}}
