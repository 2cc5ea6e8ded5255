requirements: [validation.type.conversion, validation.results.resolved]
why: An int fits a callee's float, and its optional input is left out.
capability: wf.composition
workfile: |
  steps:
    - {id: child, call: lib/double.yaml, with: {n: 2, label: 1.10}}
  outputs: {n: "{{ child.twice + 1 }}"}
files:
  lib/double.yaml: |
    inputs: {n: float, label: string, loud: {type: bool, default: false}}
    steps: []
    outputs: {twice: "{{ inputs.n * 2 }}"}
expect: []
expect_results: {document: valid, resolved: valid}
