requirements: [subscription.entry, subscription.declined, states.accepts, states.after, states.paths]
why: What a state listened and waited for on one entry cannot move it on the next.
requires_profiles: [stateful-workflow]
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
  version: 1
  handles:
    paid: {kind: subscription, path: "open[0].paid", occurrence: 1}
    dropped: {kind: subscription, path: "open[0].dropped", occurrence: 1}
    after: {kind: timer, path: "open[0]", purpose: subscription-timeout, occurrence: 1}
    paid2: {kind: subscription, path: "open[1].paid", occurrence: 1}
    after2: {kind: timer, path: "open[1]", purpose: subscription-timeout, occurrence: 1}
  operations:
    - {id: dropped-starts, await: dropped, expect: {}}
    - {id: after-starts, await: after, expect: {}}
    - {id: paid-starts, await: paid, expect: {}}
    - {id: declined, deliver: {to: paid, outcome: received, result: {n: 0}}, expect: {status: applied}}
    - {id: listening, settle: true, expect: {}}
    - {id: paid-arrives, deliver: {to: paid, outcome: received, result: {n: 5}}, expect: {status: applied}}
    - {id: paid2-starts, await: paid2, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: after-is-late, expire: after, expect: {status: late, unchanged: true}}
    - id: dropped-is-late
      deliver: {to: dropped, outcome: received, result: {}}
      expect: {status: late, unchanged: true}
    - id: paid-is-late
      deliver: {to: paid, outcome: received, result: {n: 100}}
      expect: {status: late, unchanged: true}
    - {id: after2-starts, await: after2, expect: {}}
    - {id: after2-fires, expire: after2, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - id: paid2-is-late
      deliver: {to: paid2, outcome: received, result: {n: 1000}}
      expect: {status: late, unchanged: true}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: dropped-starts
      through: listening
      counts: [{match: {kind: start}, exactly: 3}, {match: {kind: release}, exactly: 0}]
    - {from: dropped-starts, through: end, counts: [{match: {kind: start}, exactly: 6}]}
expect:
  outcome: completed
  outputs: {total: 5}
