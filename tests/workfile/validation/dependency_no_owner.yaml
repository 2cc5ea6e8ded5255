workfile:
  steps: [{id: a, action: bank.pay}]
expect: [dependency.no_owner]
