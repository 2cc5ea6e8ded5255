why: A cron expression that matches no date is still valid, and needs no time zone.
requirements: [cron.validation, cron.never]
workfile:
  triggers:
    - {on: time.schedule, with: {cron: "0 0 31 2 *"}}
  steps: []
expect: []
