requirements: [timer.per_attempt, late.duplicate, late.ignored, timer.released]
why: Neither the first attempt's timer nor a second answer to it touches the second attempt.
requires_profiles: []
workfile:
  steps:
    - {id: look, action: lab.look, timeout: 1h, retry: {attempts: 3, timeout: 5s}}
    - {id: next, action: lab.look}
  outputs: {n: "{{ look.n }}"}
timeline:
  version: 1
  handles:
    first: {kind: action, path: look, attempt: 1}
    limit: {kind: timer, path: look, purpose: attempt-timeout, occurrence: 1, attempt: 1}
    second: {kind: action, path: look, attempt: 2}
    limit2: {kind: timer, path: look, purpose: attempt-timeout, occurrence: 2, attempt: 2}
    bound: {kind: timer, path: look, purpose: construct-timeout, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: limit-starts, await: limit, expect: {}}
    - {id: first-starts, await: first, expect: {}}
    - id: first-fails
      deliver: {to: first, outcome: failure, code: lab.busy, details: {try: 1}}
      expect: {status: applied}
    - {id: limit2-starts, await: limit2, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: limit-is-late, expire: limit, expect: {status: late, unchanged: true}}
    - id: first-is-late
      deliver: {to: first, outcome: success, result: {n: 1}}
      expect: {status: late, unchanged: true}
    - {id: second-starts, await: second, expect: {}}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: limit2-is-late, expire: limit2, expect: {status: late, unchanged: true}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - id: second-is-late
      deliver: {to: second, outcome: failure, code: lab.busy}
      expect: {status: late, unchanged: true}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 3}}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot: {bindings: {look: {n: 2}}, attempts: {look#1: {outcome: failure, code: lab.busy, details: {try: 1}}}}
  windows:
    - from: limit-starts
      through: end
      counts:
        - {match: {kind: start, work: {purpose: construct-timeout}}, exactly: 1}
        - {match: {kind: start, work: {purpose: attempt-timeout}}, exactly: 2}
        - {match: {kind: start, work: {purpose: retry}}, exactly: 0}
        - {match: {kind: start, work: {kind: action, path: look}}, exactly: 2}
expect:
  outcome: completed
  outputs: {n: 2}
