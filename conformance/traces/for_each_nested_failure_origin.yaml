why: The constructs between a leaf and a handler fail with its code, and the handler sees its path from its own list.
requirements: [failure.origin, catch.error, step.order]
requires_profiles: []
workfile:
  steps:
    - id: outer
      for_each:
        in: [1]
        as: m
        steps:
          - id: all
            for_each:
              in: [1, 2, 3]
              as: n
              steps:
                - {id: r, route: {on: true, cases: {true: [{id: a, action: lab.look}]}}}
                - {id: b, set: 1}
            catch: [{result: ["{{ error.step }}", "{{ error.code }}", "{{ error.details }}"]}]
actions:
  - {step: "outer[0].all[0].r.a", outcome: success, result: {n: 1}}
  - {step: "outer[0].all[1].r.a", outcome: failure, code: lab.busy, details: {left: 2}}
expect:
  outcome: completed
  steps:
    outer: succeeded
    "outer[0].all": succeeded
    "outer[0].all[0].r": succeeded
    "outer[0].all[0].r.a": succeeded
    "outer[0].all[0].b": succeeded
    "outer[0].all[1].r": failed
    "outer[0].all[1].r.a": failed
    "outer[0].all[1].b": not_run
    "outer[0].all[2].r": not_run
  codes: {"outer[0].all": lab.busy, "outer[0].all[1].r": lab.busy, "outer[0].all[1].r.a": lab.busy}
  bindings: {"outer.items[0].all": ["all[1].r.a", lab.busy, {left: 2}]}
