requirements: [retry.whole, retry.attempt_timeout, late.attempt, timer.per_attempt]
why: A construct's second try takes no answer that was meant for its first.
requires_profiles: []
workfile:
  steps:
    - id: both
      parallel: {branches: {only: [{id: one, action: lab.look}, {id: two, action: lab.look}]}}
      retry: {attempts: 2, timeout: 1m}
  outputs: {ns: ["{{ both.only.one.n }}", "{{ both.only.two.n }}"]}
timeline:
  version: 1
  handles:
    one: {kind: action, path: both.only.one, attempt: 1}
    two: {kind: action, path: both.only.two, attempt: 1}
    limit: {kind: timer, path: both, purpose: attempt-timeout, occurrence: 1, attempt: 1}
    limit2: {kind: timer, path: both, purpose: attempt-timeout, occurrence: 2, attempt: 2}
    one2: {kind: action, path: both.only.one, attempt: 2}
    two2: {kind: action, path: both.only.two, attempt: 2}
  operations:
    - {id: one-starts, await: one, expect: {}}
    - {id: one-succeeds, deliver: {to: one, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: two-starts, await: two, expect: {}}
    - {id: limit-starts, await: limit, expect: {}}
    - {id: limit-fires, expire: limit, expect: {status: applied}}
    - {id: limit2-starts, await: limit2, expect: {}}
    - {id: one2-starts, await: one2, expect: {}}
    - {id: one2-succeeds, deliver: {to: one2, outcome: success, result: {n: 3}}, expect: {status: applied}}
    - {id: two2-starts, await: two2, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: two-is-late, deliver: {to: two, outcome: success, result: {n: 2}}, expect: {status: late, unchanged: true}}
    - {id: limit-is-late, expire: limit, expect: {status: late, unchanged: true}}
    - {id: two2-succeeds, deliver: {to: two2, outcome: success, result: {n: 4}}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: limit2-is-late, expire: limit2, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: one-starts
      through: end
      counts:
        - {match: {kind: step-start, path: both}, exactly: 1}
        - {match: {kind: step-start, path: both.only.one}, exactly: 2}
expect:
  outcome: completed
  outputs: {ns: [3, 4]}
