requirements: [replay.timers, replay.unfinished, replay.recorded_events]
why: A delivery keeps its identity, and a subscription that is open is not opened again.
requires_profiles: [durable-execution, replay]
capability: wf.wait_for
workfile:
  steps:
    - {id: first, wait_for: {event: order.approved}}
    - {id: second, wait_for: {event: order.shipped}}
timeline:
  version: 2
  handles:
    first: {kind: subscription, path: first, occurrence: 1, generation: 0}
    second: {kind: subscription, path: second, occurrence: 1, generation: 0}
  operations:
    - {id: first_sent, await: first, expect: {}}
    - {id: first_answered, deliver: {to: first, outcome: received, result: {n: 1}}, expect: {status: applied}}
    - {id: second_sent, await: second, expect: {}}
    - {id: second_answered, deliver: {to: second, outcome: received, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: completed, steps: {first: succeeded, second: succeeded}}
history:
  version: 1
  at: second_sent
  expect:
    facts:
      subscriptions:
        first: {active: false, accepted: [first_answered]}
        second: {active: true, accepted: [], identity: {kind: subscription, path: second, occurrence: 1, generation: 0}}
    payloads: {"event:first_answered": {class: events, value: '{"n":1}'}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched}}
    - id: again
      operation: continue
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "first@0#1"}, {kind: reuse, boundary: "second@0#1"}]
        state: {facts: {runs: {root: active}, subscriptions: {second: {active: true}}}}
