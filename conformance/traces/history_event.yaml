requirements: [replay.recorded_events, replay.successor]
why: An accepted event is reused, and nobody listens for it again.
requires_profiles: [durable-execution, replay]
capability: wf.wait_for
workfile:
  steps:
    - {id: approval, wait_for: {event: order.approved}}
  outputs: {n: "{{ approval.event.n }}"}
files:
  next.yaml: |
    steps:
      - {id: approval, wait_for: {event: order.approved}}
      - {id: pay, action: lab.pay, with: {n: "{{ approval.event.n }}"}}
    outputs: {n: "{{ approval.event.n }}"}
events: [{step: approval, outcome: received, event: {n: 7}}]
expect: {outcome: completed, steps: {approval: succeeded}, outputs: {n: 7}}
history:
  version: 1
  at: terminal
  expect:
    facts: {subscriptions: {approval: {active: false, accepted: ["approval@0#1"]}}}
    payloads: {"event:approval@0#1": {class: events, value: '{"n":7}'}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: root.outputs, value: '{"n":7}'}]}}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}]
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "approval@0#1"}, {kind: live, boundary: "pay@0#1", complete: true}]
        effects: [{kind: action, boundary: "pay@0#1", arguments: '{"n":7}', after: 2}]
