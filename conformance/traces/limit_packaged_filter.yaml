why: The work of a package's filter counts towards the limit of the expression that uses it.
requirements: [run.limits]
requires_profiles: []
manifests:
  - {filter_package: heavy, version: 1.0.0, filters: {work: {gives: int, expression: "500000 | range | length"}}}
workfile:
  steps:
    - {id: once, set: "{{ 1 | heavy.work }}"}
    - {id: often, set: "{{ 100000 | range | each(item | heavy.work) }}"}
expect:
  outcome: failed
  code: fault.limit
  steps: {once: succeeded, often: failed}
  codes: {often: fault.limit}
  bindings: {once: 500000}
