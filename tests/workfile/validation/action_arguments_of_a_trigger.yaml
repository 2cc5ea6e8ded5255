workfile:
  triggers: [{on: time.schedule}]
  steps: []
expect: [action.arguments]
