why: A run that no trigger started has null for the name and for every payload.
requirements: [trigger.none]
capability: wf.trigger
validator_claims: {capabilities: [wf.schedule]}
requires_profiles: []
workfile:
  triggers:
    - {on: time.schedule, as: nightly, with: {cron: "30 2 * * *", timezone: UTC}}
    - {on: time.schedule, as: weekly, with: {cron: "30 2 * * 1", timezone: UTC}}
  steps:
    - {id: a, set: "{{ trigger }}"}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: {name: null, nightly: null, weekly: null}}
