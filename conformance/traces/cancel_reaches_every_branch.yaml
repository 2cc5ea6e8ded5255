why: Every step in progress is cancelled, and the constructs around them.
requirements: [cancel.run]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel:
        fail_fast: false
        branches:
          one: [{id: rest, wait: 1h}]
          two: [{id: a, action: lab.look}, {id: b, action: lab.look}, {id: c, set: 1}]
actions:
  - {step: p.two.a, outcome: success, result: {n: 1}}
cancel_after: p.two.b
expect:
  outcome: cancelled
  steps: {p: cancelled, p.one.rest: cancelled, p.two.a: succeeded, p.two.b: cancelled, p.two.c: not_run}
