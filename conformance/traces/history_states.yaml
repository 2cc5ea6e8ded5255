requirements: [replay.recorded_events, replay.reconstruct.needs, replay.reevaluate.needs, replay.missing_payload]
why: A state's guard and projection are evaluated on the recorded event, which replay cannot do without.
requires_profiles: [durable-execution, replay, stateful-workflow]
workfile:
  initial: open
  state: {paid: 1}
  states:
    open:
      on:
        payment:
          event: order.paid
          schema: {fields: {amount: int}}
          accepts: "{{ event.amount > 0 }}"
          into: {paid: "{{ state.paid + event.amount }}"}
          to: closed
    closed: {final: true}
  outputs: {paid: "{{ state.paid }}"}
events: [{step: "open[0].payment", outcome: received, event: {amount: 5}}]
expect: {outcome: completed, outputs: {paid: 6}}
reduce: [events]
history:
  version: 1
  at: terminal
  expect:
    facts: {subscriptions: {"open[0].payment": {active: false, accepted: ["open[0].payment@0#1"]}}}
    payloads: {"event:open[0].payment@0#1": {class: events, value: '{"amount":5}'}}
  operations:
    - id: check
      operation: reevaluate
      expect:
        status: matched
        evaluations:
          - {boundary: "open[0].accepts", value: 'true'}
          - {boundary: "open[0].into", value: '{"paid":6}'}
          - {boundary: root.outputs, value: '{"paid":6}'}
    - id: show_less
      operation: reconstruct
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "open[0].payment@0#1", class: events}}
    - id: check_less
      operation: reevaluate
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "open[0].payment@0#1", class: events}}
