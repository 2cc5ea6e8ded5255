requirements: [restart.event, restart.deadline, subscription.entry, states.into]
why: A machine is in the same entry after a crash, with the state that its events gave it.
requires_profiles: [durable-execution, stateful-workflow]
workfile:
  initial: open
  state: {total: 0}
  states:
    open:
      on:
        paid:
          event: order.paid
          schema: {fields: {n: int}}
          accepts: "{{ event.n > 0 }}"
          into: {total: "{{ state.total + event.n }}"}
          to: open
        dropped: {event: order.dropped, into: {total: -1}, to: closed}
      after: {delay: 7d, to: closed}
    closed: {final: true}
  outputs: {total: "{{ state.total }}"}
timeline:
  version: 2
  handles:
    paid: {kind: subscription, path: "open[0].paid", occurrence: 1, generation: 0}
    paid2: {kind: subscription, path: "open[1].paid", occurrence: 1, generation: 0}
    after3: {kind: timer, path: "open[2]", purpose: subscription-timeout, occurrence: 1, generation: 0}
  operations:
    - {id: paid-starts, await: paid, expect: {}}
    - {id: paid-arrives, deliver: {to: paid, outcome: received, result: {n: 5}}, expect: {status: applied}}
    - {id: paid2-starts, await: paid2, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect:
        retained:
          subscriptions: {"open[0].dropped": {active: false}, "open[1].dropped": {event: order.dropped, active: true}}
    - {id: restored, restore: {from: crash}, expect: {status: restored}}
    - {id: settled-2, settle: true, expect: {}}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 100}}
      expect: {status: late, unchanged: true}
    - {id: paid2-arrives, deliver: {to: paid2, outcome: received, result: {n: 2}}, expect: {status: applied}}
    - {id: after3-starts, await: after3, expect: {}}
    - {id: after3-fires, expire: after3, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: paid-starts, through: end, counts: [{match: {kind: start}, exactly: 9}]}
expect:
  outcome: completed
  outputs: {total: 7}
