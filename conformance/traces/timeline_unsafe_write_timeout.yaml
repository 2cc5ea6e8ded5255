requirements: [late.attempt, unknown.cut_off, unknown.fail]
why: An unsafe write that times out is not tried again, and its late success leaves the failure and the doubt.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, timeout: 1h, retry: {attempts: 3, timeout: 5s}, on_unknown: fail}
timeline:
  version: 1
  handles:
    pay: {kind: action, path: pay, attempt: 1}
    limit: {kind: timer, path: pay, purpose: attempt-timeout, occurrence: 1, attempt: 1}
    bound: {kind: timer, path: pay, purpose: construct-timeout, occurrence: 1}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: limit-starts, await: limit, expect: {}}
    - {id: limit-fires, expire: limit, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: pay-is-late, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: late, unchanged: true}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - id: end
      settle: true
      expect:
        absent: {bindings: [pay]}
        retained:
          pay#1: {dispatched: true, timeout: true, outcome: unknown, code: flow.action_ambiguous, effect: possible}
          terminal: {code: flow.action_ambiguous, ambiguity: unresolved}
          releases: {pay: true, bound: true}
  windows:
    - from: pay-starts
      through: end
      counts: [{match: {kind: start, work: {kind: action}}, exactly: 1}, {match: {kind: output-start}, exactly: 0}]
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {pay: failed}
