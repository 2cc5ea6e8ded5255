why: A failure that is passed over inside a pass fails nothing around it.
requirements: [on_fail.continue, for_each.items]
requires_profiles: []
workfile:
  steps:
    - {id: all, for_each: {in: [1, 2], as: n, concurrency: 2, steps: [{id: a, action: lab.look, on_fail: continue}]}}
actions:
  - {step: "all[0].a", outcome: failure, code: lab.busy}
  - {step: "all[1].a", outcome: success, result: {n: 2}}
expect:
  outcome: completed
  steps: {all: succeeded, "all[0].a": failed, "all[1].a": succeeded}
  codes: {"all[0].a": lab.busy}
  bindings: {all.items: [{a: null}, {a: {n: 2}}]}
