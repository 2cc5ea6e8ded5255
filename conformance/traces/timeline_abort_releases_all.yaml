requirements: [unknown.abort, timer.released, late.ignored]
why: An abort passes the handlers, and durably gives up the timer and the subscription beside it.
requires_profiles: [durable-execution]
capability: wf.wait_for
workfile:
  steps:
    - id: all
      parallel:
        branches:
          a: [{id: pay, action: lab.pay, on_unknown: abort}]
          b: [{id: nap, wait: 1h}, {id: after, action: lab.look}]
          c: [{id: hear, wait_for: {event: order.paid}}]
      catch: [{steps: [{id: mend, action: lab.look}]}]
timeline:
  version: 1
  handles:
    pay: {kind: action, path: all.a.pay, attempt: 1}
    nap: {kind: timer, path: all.b.nap, purpose: wait, occurrence: 1}
    hear: {kind: subscription, path: all.c.hear, occurrence: 1}
  operations:
    - {id: nap-starts, await: nap, expect: {}}
    - {id: hear-starts, await: hear, expect: {}}
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - id: settled
      settle: true
      expect:
        retained: {terminal: {code: flow.action_ambiguous, ambiguity: unresolved}, releases: {nap: true, hear: true}}
    - {id: nap-is-late, expire: nap, expect: {status: late, unchanged: true}}
    - {id: hear-is-late, deliver: {to: hear, outcome: received, result: {}}, expect: {status: late, unchanged: true}}
    - {id: pay-is-late, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: pay-is-lost
      through: end
      counts:
        - {match: {kind: start}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
        - {match: {kind: output-start}, exactly: 0}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {all.a.pay: failed, all.b.nap: cancelled, all.c.hear: cancelled, all.b.after: not_run}
