why: A child's run.id is its root's, a slash and its call's path.
requirements: [call.id]
capability: wf.composition
requires_profiles: []
files:
  child.yaml: '{steps: [{id: id, set: "{{ run.id }}"}], outputs: {id: "{{ id }}"}}'
workfile:
  steps:
    - {id: all, for_each: {in: [1], as: n, steps: [{id: c, call: child.yaml}]}}
  outputs: {rest: "{{ all.items[0].c.id | remove_prefix(run.id) }}"}
expect:
  outcome: completed
  steps: {all: succeeded, "all[0].c": succeeded, "all[0].c.id": succeeded}
  outputs: {rest: "/all[0].c"}
