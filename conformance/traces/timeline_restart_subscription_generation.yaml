requirements: [late.generation, restart.restores, recovery.generation]
why: After a recovery and a crash, only the new generation's subscription and timer count.
requires_profiles: [durable-execution]
capability: wf.wait_for
workfile:
  steps:
    - {id: look, action: lab.look}
    - id: hear
      wait_for: {event: order.paid, match: {n: "{{ look.n }}"}}
      timeout: 1h
      on_fail: {recover: {from: look}}
  outputs: {event: "{{ hear.event }}"}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    paid: {kind: subscription, path: hear, occurrence: 1, generation: 0}
    bound: {kind: timer, path: hear, purpose: subscription-timeout, occurrence: 1, generation: 0}
    look1: {kind: action, path: look, attempt: 1, generation: 1}
    paid1: {kind: subscription, path: hear, occurrence: 1, generation: 1}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: paid-starts, await: paid, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: look1-starts, await: look1, expect: {}}
    - {id: look1-succeeds, deliver: {to: look1, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: paid1-starts, await: paid1, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect: {retained: {subscriptions: {hear@0: {match: {n: 1}, active: false}, hear: {match: {n: 2}, active: true}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: settled-2, settle: true, expect: {}}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - {id: paid1-arrives, deliver: {to: paid1, outcome: received, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: crash, through: end, counts: [{match: {kind: start}, exactly: 0}]}
expect:
  outcome: completed
  outputs: {event: {n: 2}}
