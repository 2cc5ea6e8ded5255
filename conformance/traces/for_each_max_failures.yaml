why: One failure is tolerated, the second stops the loop, and the step fails as the first did.
requirements: [for_each.max_failures]
requires_profiles: []
workfile:
  steps:
    - id: all
      for_each: {in: [1, 2, 3, 4], as: n, max_failures: 1, steps: [{id: a, action: lab.look}]}
actions:
  - {step: "all[0].a", outcome: failure, code: lab.busy}
  - {step: "all[1].a", outcome: success, result: {n: 1}}
  - {step: "all[2].a", outcome: failure, code: lab.busy}
  - {step: "all[3].a", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.busy
  steps: {all: failed, "all[0].a": failed, "all[1].a": succeeded, "all[2].a": failed, "all[3].a": not_run}
  dispatched: {"all[3].a": 0}
