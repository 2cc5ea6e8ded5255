why: A stop cancels the other branch, even without fail_fast, and is not retried.
requirements: [stop.cancels, stop.result]
requires_profiles: []
workfile:
  steps:
    - id: p
      retry: 2
      parallel:
        fail_fast: false
        branches:
          slow: [{id: rest, wait: 1h}, {id: b, action: lab.put}]
          quick: [{id: a, action: lab.look}, {id: out, stop: {result: {n: "{{ a.n }}"}}}]
  outputs: {n: 0}
actions:
  - {step: p.quick.a, outcome: success, result: {n: 4}}
  - {step: p.quick.a, outcome: success, result: {n: 5}}
  - {step: p.slow.b, outcome: success, result: {id: x}}
expect:
  outcome: stopped
  steps:
    p: succeeded
    p.slow.rest: cancelled
    p.slow.b: not_run
    p.quick.a: succeeded
    p.quick.out: succeeded
  dispatched: {p.slow.b: 0, p.quick.a: 1}
  outputs: {n: 4}
