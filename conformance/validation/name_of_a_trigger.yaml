requirements: [code.document.name]
why: Two triggers have the same default name.
needs: resolution
capability: wf.schedule
workfile:
  triggers:
    - {on: time.schedule, with: {cron: "0 2 * * *"}}
    - {on: time.schedule, with: {cron: "0 3 * * *"}}
  steps: []
expect: [document.name]
