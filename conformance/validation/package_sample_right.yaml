requirements: [package.samples, package.expression]
why: An inline package uses a core filter, and its sample holds.
workfile:
  steps: [{id: a, set: "{{ 5 | sums.twice }}"}]
manifests:
  - filter_package: sums
    version: 1.0.0
    filters:
      twice: {expression: (value | abs) * 2, sample: {value: -2, result: 4}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
