requirements: [code.document.structure]
why: Each value of a retry is out of its range.
workfile:
  steps:
    - id: a
      action: shop.find
      with: {order: A1}
      retry: {attempts: 0, delay: 5, backoff: 0.5, jitter: 2, timeout: 0s, on: [not a code]}
expect: [document.structure]
x-errors: 6
