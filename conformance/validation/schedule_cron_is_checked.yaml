why: A schedule's cron expression is checked before any run.
requirements: [cron.validation]
needs: resolution
workfile:
  triggers:
    - {on: time.schedule, with: {cron: "0 0 * * MON"}}
  steps: []
expect: [action.arguments]
