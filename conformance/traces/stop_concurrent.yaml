why: Either of two stops may win, but the result is all of one and nothing of the other.
requirements: [stop.race, stop.child]
capability: wf.composition
requires_profiles: []
files:
  race.yaml: |
    steps:
      - id: p
        parallel:
          branches:
            one: [{id: out, stop: {result: {who: one, n: 1}}}]
            two: [{id: out, stop: {result: {who: two, n: 2}}}]
    outputs: {who: nobody, n: 0}
workfile:
  steps:
    - {id: c, call: race.yaml}
  outputs:
    coherent: "{{ (c.who == 'one' and c.n == 1) or (c.who == 'two' and c.n == 2) }}"
    members: "{{ c | length }}"
expect:
  outcome: completed
  steps:
    c: succeeded
    c.p: succeeded
    c.p.one.out: [succeeded, cancelled, not_run]
    c.p.two.out: [succeeded, cancelled, not_run]
  outputs: {coherent: true, members: 2}
