why: Its steps run, and without an event the run goes no further.
requirements: [wait_for.waits, wait_for.steps]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - {id: ok, timeout: 1s, wait_for: {event: approved, steps: [{id: ask, action: lab.pay}]}}
    - {id: after, set: 1}
actions:
  - {step: ok.ask, outcome: success, result: {id: x}}
expect:
  outcome: waiting
  steps: {ok: not_run, ok.ask: succeeded, after: not_run}
  dispatched: {ok.ask: 1}
