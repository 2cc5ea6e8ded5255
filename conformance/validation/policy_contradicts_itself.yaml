requirements: [code.document.policy]
why: The longest delay is shorter than the first.
needs: resolution
workfile:
  steps: [{id: a, action: shop.find, with: {order: A1}, retry: {attempts: 2, delay: 1m, max_delay: 1s}}]
expect: [document.policy]
