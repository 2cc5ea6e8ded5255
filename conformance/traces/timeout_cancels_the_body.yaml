why: A construct's timeout cancels the step in it, whose own policy does not see it.
requirements: [timeout.step]
requires_profiles: []
workfile:
  steps:
    - id: p
      timeout: 1m
      parallel: {branches: {one: [{id: a, action: lab.look, retry: 2, catch: [{result: {n: 0}}]}, {id: b, set: 1}]}}
deadlines: [p]
expect:
  outcome: failed
  code: flow.timeout
  steps: {p: failed, p.one.a: cancelled, p.one.b: not_run}
  codes: {p: flow.timeout}
  dispatched: {p.one.a: 1}
