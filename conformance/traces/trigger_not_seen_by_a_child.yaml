why: A child was started by its call, and not by its root's trigger.
requirements: [trigger.binding]
capability: wf.trigger
validator_claims: {capabilities: [wf.schedule]}
requires_profiles: []
files:
  child.yaml: |
    triggers: [{on: time.schedule, as: nightly, with: {cron: "30 2 * * *"}}]
    steps: []
    outputs: {seen: "{{ trigger }}"}
workfile:
  triggers: [{on: time.schedule, as: nightly, with: {cron: "30 2 * * *"}}]
  steps: [{id: c, call: child.yaml}]
trigger: {binding: nightly, payload: {scheduled_at: "2026-01-05T02:30:00Z"}}
expect:
  outcome: completed
  steps: {c: succeeded}
  bindings: {c.seen: {name: null, nightly: null}}
