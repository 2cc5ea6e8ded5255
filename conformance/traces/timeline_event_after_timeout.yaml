requirements: [wait_for.timeout, late.ignored, timer.released]
why: An event for a wait that timed out goes neither to it nor to the next wait for that event.
requires_profiles: []
capability: wf.wait_for
workfile:
  steps:
    - {id: hear, wait_for: {event: order.paid, on_timeout: continue}, timeout: 1h}
    - {id: again, wait_for: {event: order.paid}}
  outputs: {events: ["{{ hear.event }}", "{{ again.event }}"]}
timeline:
  version: 1
  handles:
    paid: {kind: subscription, path: hear, occurrence: 1}
    bound: {kind: timer, path: hear, purpose: subscription-timeout, occurrence: 1}
    again: {kind: subscription, path: again, occurrence: 1}
  operations:
    - {id: paid-starts, await: paid, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: again-starts, await: again, expect: {snapshot: {bindings: {hear: {event: null}}}}}
    - {id: settled, settle: true, expect: {}}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: again-arrives, deliver: {to: again, outcome: received, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {events: [null, {n: 2}]}
