why: After a failed pass the one beside it finishes, and the third never begins.
requirements: [for_each.drain]
requires_profiles: []
workfile:
  steps:
    - id: all
      for_each:
        in: [1, 2, 3]
        as: n
        concurrency: 2
        steps: [{id: bad, when: "{{ n == 2 }}", fail: {code: shop.closed}}, {id: a, action: lab.look}, {id: b, set: 1}]
actions:
  - {step: "all[0].a", outcome: success, result: {n: 1}}
  - {step: "all[2].a", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: shop.closed
  steps: {all: failed, "all[0].a": succeeded, "all[0].b": succeeded, "all[1].bad": failed, "all[2].a": not_run}
  dispatched: {"all[2].a": 0}
