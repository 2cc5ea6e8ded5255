requirements: [late.attempt, unknown.cut_off, unknown.reissue]
why: A keyed write that times out is unknown and is issued again, and only the second answer binds.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: charge, action: lab.charge, retry: {attempts: 2, timeout: 5s}}
  outputs: {id: "{{ charge.id }}"}
timeline:
  version: 1
  handles:
    first: {kind: action, path: charge, attempt: 1}
    limit: {kind: timer, path: charge, purpose: attempt-timeout, occurrence: 1, attempt: 1}
    second: {kind: action, path: charge, attempt: 2}
  operations:
    - id: first-starts
      await: first
      expect: {retained: {charge#1: {dispatched: true, timeout: false, effect: possible}}}
    - {id: limit-starts, await: limit, expect: {}}
    - {id: limit-fires, expire: limit, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: first-is-late
      deliver: {to: first, outcome: success, result: {id: old}}
      expect: {status: late, unchanged: true}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {id: new}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot: {attempts: {charge#1: {outcome: unknown, code: flow.action_ambiguous}}}
        retained:
          charge#1: {timeout: true, outcome: unknown, effect: possible}
          charge#2: {timeout: false, effect: done}
          terminal: {outcome: completed, ambiguity: none}
expect:
  outcome: completed
  outputs: {id: new}
