name: the work of a package's filter counts towards its caller's limit
manifests:
  - {filter_package: heavy, version: 1.0.0, filters: {work: {gives: int, expression: "500000 | range | length"}}}
workfile:
  steps:
    - {id: once, set: "{{ 1 | heavy.work }}"}
    - {id: often, set: "{{ 100000 | range | each(item | heavy.work) }}"}
expect: {outcome: failed, bindings: {once: 500000}, codes: {often: fault.limit}}
