requirements: [replay.compatible.result, replay.pins]
why: An overlay invalidates only a result that does not fit it.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - {id: look, action: lab.look, with: {n: 1}}
      - {id: find, action: crm.find, with: {n: "{{ look.n }}"}}
    outputs: {name: "{{ find.name }}"}
  vendor/tier.yaml: |
    {overlay: crm, version: ^1, regions: {custom: {tier: string}}}
  vendor/rank.yaml: |
    {overlay: crm, version: ^1, regions: {custom: {rank: int}}}
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: find, action: crm.find, with: {n: "{{ look.n }}"}}
  outputs: {name: "{{ find.name }}"}
manifests:
  - connector: crm
    version: 1.0.0
    actions:
      find:
        effect: read
        arguments: {n: int}
        result: {fields: {name: string, custom: {type: map, region: custom}}}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: find, outcome: success, result: {name: Ann, custom: {tier: gold}}}
expect: {outcome: completed, steps: {look: succeeded, find: succeeded}, outputs: {name: Ann}}
history:
  version: 1
  at: terminal
  expect: {facts: {contexts: {"find@0#1": {operation: crm.find}}}}
  operations:
    - id: tier
      operation: continue
      definition: next.yaml
      environment: {artifacts: [{identity: "overlay:crm", path: vendor/tier.yaml}]}
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: reuse, boundary: "find@0#1"}]
        compatibility: []
    - id: rank
      operation: continue
      definition: next.yaml
      environment: {artifacts: [{identity: "overlay:crm", path: vendor/rank.yaml}]}
      actions: [{boundary: "find@0#1", outcome: success, result: '{"age":30,"custom":{"rank":1},"name":"Bo"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: invalidate, boundary: "find@0#1", discarded: ["find@0#1"]}
          - {kind: live, boundary: "find@0#1", complete: true}
        effects: [{kind: action, boundary: "find@0#1", arguments: '{"n":2}', after: 3}]
        state: {payloads: {"output:root": {class: outputs, value: '{"name":"Bo"}'}}}
        compatibility:
          - {boundary: "find@0#1", dimension: generation, compatible: true}
          - {boundary: "find@0#1", dimension: artifact, compatible: true}
          - {boundary: "find@0#1", dimension: connection, compatible: true}
          - {boundary: "find@0#1", dimension: arguments, compatible: true}
          - {boundary: "find@0#1", dimension: dry-run, compatible: true}
          - {boundary: "find@0#1", dimension: timeout, compatible: true}
          - {boundary: "find@0#1", dimension: attempts, compatible: true}
          - {boundary: "find@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "find@0#1", dimension: result, compatible: false}
