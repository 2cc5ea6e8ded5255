why: A handler runs only after a failure, and without a result its step binds null.
requirements: [catch.first_match]
requires_profiles: []
workfile:
  steps:
    - {id: fine, action: lab.look, catch: [{steps: [{id: noted, set: 1}]}]}
    - {id: bad, action: lab.look, catch: [{steps: [{id: noted, set: "{{ error.details }}"}]}]}
actions:
  - {step: fine, outcome: success, result: {n: 1}}
  - {step: bad, outcome: failure, code: lab.busy}
expect:
  outcome: completed
  steps: {fine: succeeded, fine.(catch).noted: not_run, bad: succeeded, bad.(catch).noted: succeeded}
  codes: {bad: lab.busy}
  bindings: {fine: {n: 1}, bad: null}
