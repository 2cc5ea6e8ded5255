why: A result's region has the fields that an overlay declares, and may have more.
requirements: [action.overlay, type.open_result]
requires_profiles: []
manifests:
  - connector: bank
    version: 1.0.0
    actions:
      account: {effect: read, result: {fields: {id: string, custom: {type: map, region: custom}}}}
overlays:
  - {overlay: bank, version: ^1, regions: {custom: {centre: int}}}
workfile:
  steps:
    - {id: a, action: bank.account}
  outputs: {next: "{{ a.custom.centre + 1 }}"}
actions:
  - {step: a, outcome: success, result: {id: x, custom: {centre: 7, other: true}}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a.custom: {centre: 7, other: true}}
  outputs: {next: 8}
