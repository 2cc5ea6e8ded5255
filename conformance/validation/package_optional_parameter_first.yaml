requirements: [code.dependency.invalid, package.optional_last]
why: A required parameter follows an optional one.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | sums.add(1, 2) }}"}]
files:
  filters/sums.yaml: |
    filter_package: sums
    version: 1.0.0
    filters:
      add: {parameters: {a: {type: int, default: 0}, b: int}, expression: value + a + b}
expect: [dependency.invalid]
