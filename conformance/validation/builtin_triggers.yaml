requirements: [builtin.triggers, validation.null.trigger]
why: Each built-in trigger has its settings and its payload.
validator_claims: {capabilities: [wf.schedule, wf.trigger]}
workfile:
  triggers:
    - {on: time.schedule, as: nightly, with: {cron: "0 2 * * *"}}
    - {on: http.webhook, as: hook, with: {path: /orders, secret: HOOK_SECRET}}
  steps:
    - {id: a, when: "{{ trigger.name == 'nightly' }}", set: "{{ trigger.nightly.scheduled_at + '1h' }}"}
    - {id: b, when: "{{ trigger.name == 'hook' }}", set: "{{ trigger.hook.body | upper }}"}
expect: []
