requirements: [code.dependency.invalid, package.expression]
why: A filter's expression names something other than its operand and parameters.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | sums.twice }}"}]
manifests:
  - filter_package: sums
    version: 1.0.0
    filters:
      twice: {expression: value * inputs.n}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}
