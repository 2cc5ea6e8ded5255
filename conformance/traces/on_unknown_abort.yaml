why: "`abort` passes the policies of its step, and of the steps around it."
requirements: [unknown.abort]
requires_profiles: []
workfile:
  steps:
    - id: p
      retry: 2
      on_fail: continue
      catch: [{codes: [flow.action_ambiguous]}]
      parallel:
        fail_fast: false
        branches:
          one: [{id: a, action: lab.pay, on_unknown: abort, on_fail: continue, catch: [{}]}]
          two: [{id: rest, wait: 1h}]
    - {id: after, set: 1}
actions:
  - {step: p.one.a, outcome: unknown}
  - {step: p.one.a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {p: failed, p.one.a: failed, p.two.rest: [cancelled, not_run], after: not_run}
  codes: {p: flow.action_ambiguous, p.one.a: flow.action_ambiguous}
  dispatched: {p.one.a: 1}
