why: The step in progress is cancelled past its retry, its handler and on_fail, and no other starts.
requirements: [cancel.run]
requires_profiles: []
workfile:
  steps:
    - {id: a, set: 1}
    - {id: b, action: lab.look, retry: 2, on_fail: continue, catch: [{steps: [{id: noted, set: 1}]}]}
    - {id: c, action: lab.pay}
  outputs: {a: "{{ a }}"}
actions:
  - {step: c, outcome: success, result: {id: x}}
cancel_after: b
expect:
  outcome: cancelled
  steps: {a: succeeded, b: cancelled, b.(catch).noted: not_run, c: not_run}
  dispatched: {b: 1, c: 0}
