workfile:
  steps:
    - id: all
      retry: 2
      for_each: {in: [A1], steps: [{id: pay, action: shop.refund, with: {order: "{{ item }}", amount: 1}}]}
expect: []
x-warns: [warning.repeated_write]
