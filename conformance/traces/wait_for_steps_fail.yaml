why: A failure of its steps fails the wait at once, and on_timeout does not take it.
requirements: [wait_for.steps, failure.origin]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - id: ok
      timeout: 2d
      wait_for: {event: approved, on_timeout: continue, steps: [{id: ask, action: lab.pay}]}
actions:
  - {step: ok.ask, outcome: failure, code: lab.declined}
expect:
  outcome: failed
  code: lab.declined
  steps: {ok: failed, ok.ask: failed}
  codes: {ok: lab.declined, ok.ask: lab.declined}
