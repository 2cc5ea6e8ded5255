requirements: [timeout.step, timer.per_attempt, timer.released]
why: A step's timeout ends it in the delay before a retry, whose timer then starts nothing.
requires_profiles: []
workfile:
  steps:
    - {id: look, action: lab.look, timeout: 10s, retry: {attempts: 3, delay: 1m}, on_fail: continue}
    - {id: next, action: lab.look}
timeline:
  version: 1
  handles:
    first: {kind: action, path: look, attempt: 1}
    bound: {kind: timer, path: look, purpose: construct-timeout, occurrence: 1}
    delay: {kind: timer, path: look, purpose: retry, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: first-fails, deliver: {to: first, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: bound-starts, await: bound, expect: {}}
    - {id: bound-fires, expire: bound, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {snapshot: {steps: {look: failed}}, absent: {bindings: [look]}}}
    - {id: settled, settle: true, expect: {}}
    - {id: delay-is-late, expire: delay, expect: {status: late, unchanged: true}}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: first-starts, through: end, counts: [{match: {kind: start, work: {kind: action, path: look}}, exactly: 1}]}
expect:
  outcome: completed
  codes: {look: flow.timeout}
