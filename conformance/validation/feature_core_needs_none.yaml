requirements: [validation.feature.core, validation.results.deployment]
why: Loops, routes, timers, the clock and the other policies need no feature.
workfile:
  steps:
    - {id: now, action: time.now}
    - {id: pay, action: lab.pay, on_unknown: fail, retry: 2, timeout: 1m, catch: [{result: {id: none}}]}
    - {id: loop, for_each: {in: [1], steps: [{id: nap, wait: 1s}]}}
    - {id: both, parallel: {branches: {one: [{id: again, repeat: {max: 2, steps: []}}]}}}
    - {id: pick, route: {on: a, cases: {a: []}, default: [{id: quit, fail: lost}]}}
    - {id: end, stop: done}
capabilities: []
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
