why: With fail_fast, a failed pass cancels the one beside it, and the third never begins.
requirements: [failure.cancels_siblings, for_each.concurrency]
requires_profiles: []
workfile:
  steps:
    - id: all
      for_each: {in: [1, 2, 3], as: n, concurrency: 2, fail_fast: true, steps: [{id: a, action: lab.look}, {id: b, set: 1}]}
actions:
  - {step: "all[1].a", outcome: failure, code: lab.busy}
  - {step: "all[2].a", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.busy
  steps:
    all: failed
    "all[0].a": cancelled
    "all[0].b": not_run
    "all[1].a": failed
    "all[1].b": not_run
    "all[2].a": not_run
  codes: {all: lab.busy, "all[1].a": lab.busy}
  dispatched: {"all[2].a": 0}
