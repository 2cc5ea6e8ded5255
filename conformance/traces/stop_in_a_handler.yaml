why: A handler may stop the run, with a result made of the error.
requirements: [stop.result, stop.scope]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, catch: [{steps: [{id: out, stop: {result: {why: "{{ error.code }}"}}}]}]}
    - {id: after, set: 1}
  outputs: {why: none}
actions:
  - {step: a, outcome: failure, code: lab.declined}
expect:
  outcome: stopped
  steps: {a: succeeded, a.(catch).out: succeeded, after: not_run}
  outputs: {why: lab.declined}
