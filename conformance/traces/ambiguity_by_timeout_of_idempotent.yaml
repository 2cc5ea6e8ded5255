why: The timeout bounds all attempts, so even an idempotent write that it cuts off is not issued again.
requirements: [unknown.cut_off, timeout.step]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.charge, timeout: 1s, retry: 3, on_unknown: fail}
deadlines: [a]
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {a: failed}
  codes: {a: flow.action_ambiguous}
  dispatched: {a: 1}
