requirements: [replay.missing_payload]
why: A successor cannot reuse an event whose payload is gone.
requires_profiles: [durable-execution, replay]
capability: wf.wait_for
workfile:
  steps: [{id: approval, wait_for: {event: order.approved}}]
files:
  next.yaml: "steps: [{id: approval, wait_for: {event: order.approved}}, {id: pay, action: lab.pay}]"
events: [{step: approval, outcome: received, event: {n: 7}}]
expect: {outcome: completed, steps: {approval: succeeded}}
reduce: [events]
history:
  version: 1
  at: terminal
  expect: {payloads: {"event:approval@0#1": {class: events, value: '{"n":7}'}}}
  operations:
    - id: next
      operation: continue
      view: reduced
      definition: next.yaml
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "approval@0#1", class: events}}
