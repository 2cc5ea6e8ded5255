why: A write stays in doubt after on_fail has passed over it, so a later failure does not get it repeated.
requirements: [unknown.not_repeated]
requires_profiles: []
workfile:
  steps:
    - id: all
      retry: 2
      for_each:
        in: [1]
        as: n
        steps: [{id: a, action: lab.pay, on_unknown: fail, on_fail: continue}, {id: b, action: lab.look}]
actions:
  - {step: "all[0].a", outcome: unknown}
  - {step: "all[0].a", outcome: success, result: {id: x}}
  - {step: "all[0].b", outcome: failure, code: lab.busy}
  - {step: "all[0].b", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.busy
  steps: {all: failed, "all[0].a": failed, "all[0].b": failed}
  codes: {all: lab.busy, "all[0].a": flow.action_ambiguous, "all[0].b": lab.busy}
  dispatched: {"all[0].a": 1, "all[0].b": 1}
