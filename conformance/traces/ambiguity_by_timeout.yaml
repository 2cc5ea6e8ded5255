why: A write that its own timeout cuts off is unknown, and no handler of timeouts takes it.
requirements: [unknown.cut_off, unknown.precedence]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, timeout: 1s, retry: 2, catch: [{codes: [flow.timeout], result: {id: none}}]}
deadlines: [a]
expect:
  outcome: held
  held_at: {step: a, code: flow.action_ambiguous}
  steps: {a: not_run}
  dispatched: {a: 1}
