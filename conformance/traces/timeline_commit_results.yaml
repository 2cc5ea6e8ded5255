requirements: [commit.order, commit.before_next]
why: Neither the next step, nor a suspension, nor the end of the run comes before the commit that it follows.
requires_profiles: [durable-execution]
capability: wf.wait_for
workfile:
  steps:
    - {id: pay, action: lab.pay}
    - {id: look, action: lab.look}
    - {id: hear, wait_for: {event: order.paid}}
  outputs: {event: "{{ hear.event }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    look: {kind: action, path: look, attempt: 1, generation: 0}
    paid: {kind: subscription, path: hear, occurrence: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: blocked, storage: {available: false}, expect: {}}
    - {id: pay-succeeds, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: pending}}
    - {id: settled, settle: true, expect: {retained: {operations: {pay@0#1: {dispatch: pending}}}}}
    - {id: unblocked, storage: {available: true}, expect: {}}
    - {id: look-starts, await: look, expect: {snapshot: {bindings: {pay: {id: p}}}}}
    - {id: blocked-2, storage: {available: false}, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: pending}}
    - {id: settled-2, settle: true, expect: {retained: {subscriptions: {}}}}
    - {id: unblocked-2, storage: {available: true}, expect: {}}
    - {id: paid-starts, await: paid, expect: {}}
    - {id: blocked-3, storage: {available: false}, expect: {}}
    - {id: paid-arrives, deliver: {to: paid, outcome: received, result: {n: 2}}, expect: {status: pending}}
    - {id: settled-3, settle: true, expect: {snapshot: {runs: {root: active}}, retained: {events: {}, terminal: {}}}}
    - {id: unblocked-3, storage: {available: true}, expect: {}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {event: {n: 2}}
