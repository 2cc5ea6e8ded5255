why: A package's filter whose result does not fit its `gives` is a fault.
requirements: [package.gives]
requires_profiles: []
manifests:
  - {filter_package: cast, version: 1.0.0, filters: {int: {gives: int, expression: value}}}
workfile:
  steps:
    - {id: fits, set: "{{ 1 | cast.int }}"}
    - {id: misfits, set: "{{ 'one' | cast.int }}"}
expect:
  outcome: failed
  code: fault.type
  steps: {fits: succeeded, misfits: failed}
