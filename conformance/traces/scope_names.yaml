why: A step sees run, and the earlier steps of every list around it. A body without a result gives its own steps alone.
requirements: [scope.names, body.result]
requires_profiles: []
workfile:
  steps:
    - {id: outer, set: 10}
    - id: p
      parallel:
        branches:
          one:
            - {id: middle, set: "{{ outer + 1 }}"}
            - {id: all, for_each: {in: [1], as: n, steps: [{id: inner, set: "{{ outer + middle + n }}"}]}}
    - {id: about, set: ["{{ run.dry_run }}", "{{ run.id | type }}", "{{ run.started_at | type }}"]}
expect:
  outcome: completed
  steps:
    outer: succeeded
    p: succeeded
    p.one.middle: succeeded
    p.one.all: succeeded
    "p.one.all[0].inner": succeeded
    about: succeeded
  bindings: {p: {one: {middle: 11, all: {items: [{inner: 22}]}}}, about: [false, string, timestamp]}
