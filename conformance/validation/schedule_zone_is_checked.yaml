why: A schedule's time zone is checked before any run.
requirements: [cron.validation]
needs: resolution
workfile:
  triggers:
    - {on: time.schedule, with: {cron: "0 0 * * 1", timezone: Mars/Olympus}}
  steps: []
expect: [action.arguments]
