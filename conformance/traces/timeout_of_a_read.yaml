why: A read that its timeout cuts off fails, and holds nothing.
requirements: [timeout.step, unknown.read]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, timeout: 1s}
deadlines: [a]
expect:
  outcome: failed
  code: flow.timeout
  steps: {a: failed}
  codes: {a: flow.timeout}
  dispatched: {a: 1}
