why: Plain and timed transitions are taken at once, and `state` is suppressed key by key.
requirements: [dry_run.states, dry_run.waits, dry_run.outputs]
requires_profiles: [stateful-workflow]
workfile:
  initial: one
  state: {id: none, n: 0}
  states:
    one:
      steps: [{id: paid, action: lab.pay}]
      into: {id: "{{ paid.id }}", n: 1}
      to: two
    two: {after: {delay: 1d, to: three}}
    three:
      final: true
      steps: [{id: label, set: "{{ state.id }}"}, {id: t, action: time.now}]
  outputs: {id: "{{ state.id }}", n: "{{ state.n }}", t: "{{ t }}"}
dry_run: true
expect:
  outcome: completed
  steps: {"one[0].paid": suppressed, "three[2].label": suppressed, "three[2].t": succeeded}
  dispatched: {"one[0].paid": 0}
  outputs: {id: null, n: 1, t: "2026-01-01T00:00:00Z"}
