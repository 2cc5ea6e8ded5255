requirements: [replay.invalid_artifact]
why: An overlay that does not fit the selected manifest refuses the successor, though it fits the source's.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - {id: look, action: lab.look, with: {n: 1}}
      - {id: find, action: crm.find, with: {n: "{{ look.n }}"}}
    outputs: {name: "{{ find.name }}"}
  vendor/major.yaml: |
    connector: crm
    version: 2.0.0
    actions:
      find:
        effect: read
        arguments: {n: int}
        result: {fields: {name: string, custom: {type: map, region: custom}}}
  vendor/tier.yaml: |
    {overlay: crm, version: ^1, regions: {custom: {tier: string}}}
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
    - id: next
      operation: continue
      definition: next.yaml
      environment:
        artifacts:
          - {identity: "connector:crm", path: vendor/major.yaml}
          - {identity: "overlay:crm", path: vendor/tier.yaml}
      expect: {status: refused, diagnostic: {reason: invalid-artifact, boundary: root, code: dependency.invalid}}
