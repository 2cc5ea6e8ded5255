requirements: [code.document.structure]
why: A repeat lacks max, and a retry attempts.
workfile:
  steps:
    - {id: a, repeat: {steps: []}}
    - {id: b, action: shop.find, with: {order: A1}, retry: {delay: 1s}}
expect: [document.structure]
x-errors: 2
x-says: [needs max, needs attempts]
