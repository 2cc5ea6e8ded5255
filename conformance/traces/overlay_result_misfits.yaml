why: A result that fits the manifest but not the overlay breaks its type.
requirements: [action.overlay, action.invalid_result]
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
    - {id: wrong, action: bank.account, on_fail: continue}
    - {id: lacking, action: bank.account}
actions:
  - {step: wrong, outcome: success, result: {id: x, custom: {centre: seven}}}
  - {step: lacking, outcome: success, result: {id: x, custom: {}}}
expect:
  outcome: failed
  code: flow.invalid_result
  steps: {wrong: failed, lacking: failed}
  codes: {wrong: flow.invalid_result, lacking: flow.invalid_result}
