requirements: [replay.invalidation, replay.live]
why: An event that came after an invalidated step is discarded, and the successor listens anew once it is live.
requires_profiles: [durable-execution, replay]
capability: wf.wait_for
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: approval, wait_for: {event: order.approved}}
files:
  next.yaml: |
    steps:
      - {id: look, action: lab.look, with: {n: 2}}
      - {id: approval, wait_for: {event: order.approved}}
actions: [{step: look, outcome: success, result: {n: 1}}]
events: [{step: approval, outcome: received, event: {n: 7}}]
expect: {outcome: completed, steps: {look: succeeded, approval: succeeded}}
history:
  version: 1
  at: terminal
  expect:
    facts: {subscriptions: {approval: {active: false, accepted: ["approval@0#1"]}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "look@0#1", outcome: success, result: '{"n":2}'}]
      expect:
        status: continued
        decisions:
          - {kind: invalidate, boundary: "look@0#1", discarded: ["look@0#1", "approval@0#1"]}
          - {kind: live, boundary: "look@0#1", complete: true}
        effects:
          - {kind: action, boundary: "look@0#1", arguments: '{"n":2}', after: 2}
          - {kind: event, boundary: "approval@0#1", after: 2}
        state: {facts: {runs: {root: active}, subscriptions: {approval: {active: true, accepted: []}}}}
