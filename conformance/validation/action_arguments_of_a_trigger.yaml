requirements: [code.action.arguments, builtin.triggers]
why: A schedule needs its cron.
needs: resolution
capability: wf.schedule
workfile:
  triggers: [{on: time.schedule}]
  steps: []
expect: [action.arguments]
