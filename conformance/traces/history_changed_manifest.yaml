requirements: [replay.compatible.artifact, replay.compatible.result, replay.pins]
why: A successor pins the manifest that it is given, which may or may not change the result's contract too.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - {id: look, action: lab.look, with: {n: 1}}
      - {id: find, action: crm.find, with: {n: "{{ look.n }}"}}
    outputs: {name: "{{ find.name }}"}
  vendor/minor.yaml: |
    connector: crm
    version: 1.1.0
    actions:
      find:
        effect: read
        sample: fixtures/find.yaml
        arguments: {n: int}
        result: {fields: {name: string, custom: {type: map, region: custom}}}
  vendor/fixtures/find.yaml: |
    arguments: {n: 1}
    result: {name: Cy, custom: {}}
  vendor/narrow.yaml: |
    connector: crm
    version: 2.0.0
    actions:
      find: {effect: read, arguments: {n: int}, result: {fields: {name: string}}}
  vendor/major.yaml: |
    connector: crm
    version: 2.0.0
    actions:
      find:
        effect: read
        arguments: {n: int}
        result: {fields: {name: string, age: int, custom: {type: map, region: custom}}}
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
    - id: minor
      operation: continue
      definition: next.yaml
      environment: {artifacts: [{identity: "connector:crm", path: vendor/minor.yaml}]}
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
          - {boundary: "find@0#1", dimension: artifact, compatible: false}
          - {boundary: "find@0#1", dimension: connection, compatible: true}
          - {boundary: "find@0#1", dimension: arguments, compatible: true}
          - {boundary: "find@0#1", dimension: dry-run, compatible: true}
          - {boundary: "find@0#1", dimension: timeout, compatible: true}
          - {boundary: "find@0#1", dimension: attempts, compatible: true}
          - {boundary: "find@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "find@0#1", dimension: result, compatible: true}
    - id: narrow
      operation: continue
      definition: next.yaml
      environment: {artifacts: [{identity: "connector:crm", path: vendor/narrow.yaml}]}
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
          - {boundary: "find@0#1", dimension: artifact, compatible: false}
          - {boundary: "find@0#1", dimension: connection, compatible: true}
          - {boundary: "find@0#1", dimension: arguments, compatible: true}
          - {boundary: "find@0#1", dimension: dry-run, compatible: true}
          - {boundary: "find@0#1", dimension: timeout, compatible: true}
          - {boundary: "find@0#1", dimension: attempts, compatible: true}
          - {boundary: "find@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "find@0#1", dimension: result, compatible: true}
    - id: major
      operation: continue
      definition: next.yaml
      environment: {artifacts: [{identity: "connector:crm", path: vendor/major.yaml}]}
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
          - {boundary: "find@0#1", dimension: artifact, compatible: false}
          - {boundary: "find@0#1", dimension: connection, compatible: true}
          - {boundary: "find@0#1", dimension: arguments, compatible: true}
          - {boundary: "find@0#1", dimension: dry-run, compatible: true}
          - {boundary: "find@0#1", dimension: timeout, compatible: true}
          - {boundary: "find@0#1", dimension: attempts, compatible: true}
          - {boundary: "find@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "find@0#1", dimension: result, compatible: false}
