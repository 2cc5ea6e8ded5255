why: A step with a body is tried again from its start, with the write in it that had succeeded.
requirements: [retry.whole]
requires_profiles: []
workfile:
  steps:
    - id: all
      retry: 2
      for_each: {in: [1], as: n, steps: [{id: w, action: lab.pay}, {id: a, action: lab.look}]}
actions:
  - {step: "all[0].w", outcome: success, result: {id: first}}
  - {step: "all[0].a", outcome: failure, code: lab.busy}
  - {step: "all[0].w", outcome: success, result: {id: second}}
  - {step: "all[0].a", outcome: success, result: {n: 2}}
expect:
  outcome: completed
  steps: {all: succeeded, "all[0].w": succeeded, "all[0].a": succeeded}
  dispatched: {"all[0].w": 2, "all[0].a": 2}
  bindings: {all.items: [{w: {id: second}, a: {n: 2}}]}
