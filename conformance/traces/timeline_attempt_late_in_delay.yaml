requirements: [late.attempt, retry.attempt_timeout, retry.delay]
why: The answer to a read that timed out does not end the delay before its retry.
requires_profiles: []
workfile:
  steps:
    - {id: look, action: lab.look, retry: {attempts: 2, delay: 1s, timeout: 5s}}
  outputs: {n: "{{ look.n }}"}
timeline:
  version: 1
  handles:
    first: {kind: action, path: look, attempt: 1}
    limit: {kind: timer, path: look, purpose: attempt-timeout, occurrence: 1, attempt: 1}
    delay: {kind: timer, path: look, purpose: retry, occurrence: 1}
    second: {kind: action, path: look, attempt: 2}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: limit-starts, await: limit, expect: {}}
    - {id: limit-fires, expire: limit, expect: {status: applied}}
    - id: delay-starts
      await: delay
      expect: {snapshot: {steps: {look: active}, attempts: {look#1: {outcome: failure, code: flow.timeout}}}}
    - {id: settled, settle: true, expect: {}}
    - id: first-is-late
      deliver: {to: first, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: waiting, settle: true, expect: {absent: {bindings: [look]}}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot:
          attempts: {look#1: {outcome: failure, code: flow.timeout}, look#2: {outcome: success, result: {n: 2}}}
  windows:
    - {from: first-starts, through: waiting, counts: [{match: {kind: start, work: {kind: action}}, exactly: 1}]}
expect:
  outcome: completed
  outputs: {n: 2}
