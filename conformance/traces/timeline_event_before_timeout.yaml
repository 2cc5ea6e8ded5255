requirements: [subscription.once, wait_for.steps, timer.released]
why: The first event is kept while the wait's steps run, and neither a second nor the timer replaces it.
requires_profiles: []
capability: wf.wait_for
workfile:
  steps:
    - id: hear
      wait_for: {event: order.paid, steps: [{id: ask, action: lab.pay}]}
      timeout: 1h
    - {id: next, action: lab.look}
  outputs: {event: "{{ hear.event }}"}
timeline:
  version: 1
  handles:
    paid: {kind: subscription, path: hear, occurrence: 1}
    ask: {kind: action, path: hear.ask, attempt: 1}
    bound: {kind: timer, path: hear, purpose: subscription-timeout, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: ask-starts, await: ask, expect: {}}
    - {id: paid-starts, await: paid, expect: {}}
    - {id: paid-arrives, deliver: {to: paid, outcome: received, result: {n: 1}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {snapshot: {steps: {hear: active}}}}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 2}}
      expect: {status: late, unchanged: true}
    - {id: ask-succeeds, deliver: {to: ask, outcome: success, result: {id: p}}, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: ask-starts
      through: end
      after: {kind: start, work: {kind: subscription, path: hear}}
      counts: [{match: {kind: start, work: {kind: action, path: hear.ask}}, exactly: 1}]
expect:
  outcome: completed
  outputs: {event: {n: 1}}
