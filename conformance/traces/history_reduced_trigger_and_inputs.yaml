requirements: [replay.missing_payload]
why: The class `inputs` takes a trigger's payload too, and the inputs can be removed alone.
requires_profiles: [durable-execution, replay]
capability: wf.trigger
validator_claims: {capabilities: [wf.schedule]}
workfile:
  inputs: {who: string}
  triggers: [{on: time.schedule, as: nightly, with: {cron: "30 2 * * *"}}]
  steps: [{id: a, set: 1}]
inputs: {who: Ann}
trigger: {binding: nightly, payload: {scheduled_at: "2025-12-31T02:30:00Z"}}
expect: {outcome: completed, steps: {a: succeeded}}
reduce: [inputs]
history:
  version: 1
  at: terminal
  expect: {payloads: {"input:root": {class: inputs, value: '{"who":"Ann"}'}}}
  reductions: [{id: nameless, from: original, remove: ["input:root"]}]
  operations:
    - id: without_both
      operation: reevaluate
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
    - id: without_inputs
      operation: reevaluate
      view: nameless
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
