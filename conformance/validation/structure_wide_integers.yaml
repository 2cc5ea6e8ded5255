requirements: [code.document.structure]
why: Integers beyond 64 bits, beside the two extremes that fit.
needs: resolution
workfile: |
  inputs: {n: {type: int, default: 9223372036854775808}}
  steps:
    - {id: fits, set: [9223372036854775807, -9223372036854775808]}
    - {id: wide, set: 9223372036854775808}
expect: [document.structure]
x-errors: 2
