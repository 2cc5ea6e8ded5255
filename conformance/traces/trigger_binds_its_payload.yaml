why: The trigger that fired is bound by its name, and the silent one is null.
requirements: [trigger.binding]
capability: wf.trigger
validator_claims: {capabilities: [wf.schedule]}
requires_profiles: []
workfile:
  triggers:
    - {on: time.schedule, as: nightly, with: {cron: "30 2 * * *", timezone: UTC}}
    - {on: time.schedule, as: weekly, with: {cron: "30 2 * * 1", timezone: UTC}}
  steps:
    - {id: a, set: "{{ trigger }}"}
    - {id: b, when: "{{ trigger.name == 'weekly' }}", set: "{{ trigger.weekly.scheduled_at | type }}"}
trigger: {binding: weekly, payload: {scheduled_at: "2026-01-05T02:30:00Z"}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded}
  bindings: {a: {name: weekly, nightly: null, weekly: {scheduled_at: "2026-01-05T02:30:00Z"}}, b: timestamp}
