why: One pass runs at a time by default. With two, the next begins as soon as either ends.
requirements: [for_each.concurrency]
requires_profiles: []
workfile:
  steps:
    - {id: single, for_each: {in: [1, 2], as: n, steps: [{id: rest, wait: 5s}]}}
    - id: all
      for_each:
        in: [9, 2, 3, 1]
        as: n
        concurrency: 2
        steps: [{id: t, action: time.now}, {id: rest, wait: "{{ n }}s"}]
        result: "{{ t | format_time('%S') }}"
expect:
  outcome: completed
  steps:
    single: succeeded
    "single[0].rest": succeeded
    "single[1].rest": succeeded
    all: succeeded
    "all[0].t": succeeded
    "all[0].rest": succeeded
    "all[1].t": succeeded
    "all[1].rest": succeeded
    "all[2].t": succeeded
    "all[2].rest": succeeded
    "all[3].t": succeeded
    "all[3].rest": succeeded
  bindings: {all.items: ["10", "10", "12", "15"]}
