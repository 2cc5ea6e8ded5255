requirements: [replay.recorded_events, replay.missing_payload]
why: A trigger's payload is an input, which replay takes from the history and cannot do without.
requires_profiles: [durable-execution, replay]
capability: wf.trigger
validator_claims: {capabilities: [wf.schedule]}
workfile:
  triggers: [{on: time.schedule, as: nightly, with: {cron: "30 2 * * *"}}]
  steps: [{id: due, set: "{{ trigger.nightly.scheduled_at }}"}]
  outputs: {due: "{{ due }}"}
trigger: {binding: nightly, payload: {scheduled_at: "2025-12-31T02:30:00Z"}}
expect: {outcome: completed, steps: {due: succeeded}}
history:
  version: 1
  at: terminal
  expect: {payloads: {"trigger:root": {class: inputs, value: '{"scheduled_at":"2025-12-31T02:30:00Z"}'}}}
  reductions: [{id: untriggered, from: original, remove: ["trigger:root"]}]
  operations:
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: due.result, value: '"2025-12-31T02:30:00Z"'}]}}
    - id: without
      operation: reevaluate
      view: untriggered
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
