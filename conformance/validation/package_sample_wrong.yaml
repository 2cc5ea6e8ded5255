requirements: [code.dependency.invalid, package.samples]
why: A sample's result is not what the filter gives.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | sums.twice }}"}]
manifests:
  - filter_package: sums
    version: 1.0.0
    filters:
      twice: {expression: value * 2, sample: {value: 2, result: 5}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
