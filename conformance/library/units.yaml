filter_package: units
version: 1.2.0
description: A filter with an optional parameter, and one with a required one.
filters:
  cents:
    takes: int
    parameters: {per: {type: int, default: 100}}
    gives: int
    expression: value * per
    samples: [fixtures/units-cents.yaml, fixtures/units-cents-per.yaml]
  label:
    takes: int
    parameters: {unit: string}
    gives: string
    expression: "{{ value }} {{ unit }}"
    sample: fixtures/units-label.yaml
