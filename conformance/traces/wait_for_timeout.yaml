why: The timeout fails the step, unless on_timeout makes the event null.
requirements: [wait_for.timeout]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - {id: soft, timeout: 2d, wait_for: {event: approved, on_timeout: continue, steps: [{id: ask, set: 1}]}}
    - {id: t, action: time.now}
    - {id: hard, timeout: 2d, wait_for: {event: approved}}
events:
  - {step: soft, outcome: timeout}
  - {step: hard, outcome: timeout}
expect:
  outcome: failed
  code: flow.timeout
  steps: {soft: succeeded, soft.ask: succeeded, t: succeeded, hard: failed}
  codes: {hard: flow.timeout}
  bindings: {soft: {event: null, ask: 1}, t: "2026-01-03T00:00:00Z"}
