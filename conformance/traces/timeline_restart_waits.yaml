requirements: [restart.restores, restart.deadline, restart.event, timer.released]
why: A timer and a subscription are the same after a crash, and an event that was taken is not listened for again.
requires_profiles: [durable-execution]
capability: wf.wait_for
workfile:
  steps:
    - {id: look, action: lab.look}
    - id: both
      parallel:
        branches:
          a: [{id: hear, wait_for: {event: order.paid, match: {n: "{{ look.n }}"}}, timeout: 2h}]
          b: [{id: nap, wait: 1h}]
  outputs: {event: "{{ both.a.hear.event }}"}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    paid: {kind: subscription, path: both.a.hear, occurrence: 1, generation: 0}
    bound: {kind: timer, path: both.a.hear, purpose: subscription-timeout, occurrence: 1, generation: 0}
    nap: {kind: timer, path: both.b.nap, purpose: wait, occurrence: 1, generation: 0}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 7}}, expect: {status: applied}}
    - {id: paid-starts, await: paid, expect: {}}
    - {id: nap-starts, await: nap, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect:
        retained:
          subscriptions: {both.a.hear: {event: order.paid, match: {n: 7}, active: true}}
          timers: {both.b.nap: {wait: {delay_ms: 3600000, active: true}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: paid-arrives, deliver: {to: paid, outcome: received, result: {n: 7, rate: 1.0}}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - id: crash-2
      interrupt: process-loss
      expect: {retained: {events: {both.a.hear: {payload: {n: 7, rate: 1.0}, delivery: paid-arrives}}}}
    - {id: restored-2, restore: {from: crash-2}, expect: {status: restored, unchanged: true}}
    - {id: settled-3, settle: true, expect: {}}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 7, rate: 2.0}}
      expect: {status: late, unchanged: true}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - {id: nap-fires, expire: nap, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: crash, through: end, counts: [{match: {kind: start}, exactly: 0}, {match: {kind: step-start}, exactly: 0}]}
expect:
  outcome: completed
  outputs: {event: {n: 7, rate: 1.0}}
