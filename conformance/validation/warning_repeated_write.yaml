requirements: [validation.results.warnings]
why: A retry that repeats a write is no error.
workfile:
  steps:
    - id: all
      retry: 2
      for_each: {in: [A1], steps: [{id: pay, action: shop.refund, with: {order: "{{ item }}", amount: 1}}]}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.repeated_write]
