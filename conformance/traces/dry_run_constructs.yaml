why: A construct over a suppressed value runs nothing. One that only holds a write keeps its other members.
requirements: [dry_run.construct]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel: {branches: {one: [{id: w, action: lab.pay}, {id: n, set: 1}]}}
    - {id: all, for_each: {in: [7], as: n, steps: [{id: w, action: lab.pay}, {id: m, set: "{{ n }}"}]}}
    - {id: over, for_each: {in: ["{{ p.one.w.id }}"], as: n, steps: [{id: a, set: 1}]}}
    - {id: r, route: {on: "{{ p.one.w.id }}", cases: {x: []}, default: [{id: a, set: 1}]}}
  outputs: {n: "{{ p.one.n }}", m: "{{ all.items[0].m }}", whole: "{{ p }}"}
dry_run: true
expect:
  outcome: completed
  steps:
    p: succeeded
    p.one.w: suppressed
    p.one.n: succeeded
    all: succeeded
    "all[0].w": suppressed
    "all[0].m": succeeded
    over: suppressed
    "over[0].a": not_run
    r: suppressed
    r.a: not_run
  outputs: {n: 1, m: 7, whole: null}
