why: Branches run at once, and the step binds each by name when the last has ended.
requirements: [parallel.branches, body.result]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel:
        branches:
          slow: [{id: rest, wait: 9s}, {id: a, set: 1}]
          quick: {steps: [{id: rest, wait: 4s}, {id: a, action: time.now}], result: "{{ a }}"}
    - {id: t, action: time.now}
expect:
  outcome: completed
  steps:
    p: succeeded
    p.slow.rest: succeeded
    p.slow.a: succeeded
    p.quick.rest: succeeded
    p.quick.a: succeeded
    t: succeeded
  bindings: {p: {slow: {rest: null, a: 1}, quick: "2026-01-01T00:00:04Z"}, t: "2026-01-01T00:00:09Z"}
