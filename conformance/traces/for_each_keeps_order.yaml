why: Passes that end in another order give their items in the order of the list.
requirements: [for_each.order, body.result]
requires_profiles: []
workfile:
  steps:
    - id: all
      for_each:
        in: [3, 1, 2]
        as: n
        concurrency: 3
        steps: [{id: rest, wait: "{{ n }}s"}, {id: t, action: time.now}]
        result: "{{ t | format_time('%S') }}"
expect:
  outcome: completed
  steps:
    all: succeeded
    "all[0].rest": succeeded
    "all[0].t": succeeded
    "all[1].rest": succeeded
    "all[1].t": succeeded
    "all[2].rest": succeeded
    "all[2].t": succeeded
  bindings: {all.items: ["03", "01", "02"]}
