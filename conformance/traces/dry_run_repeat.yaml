why: A repeat goes on while its `until` can be known, and is suppressed after one pass if it cannot.
requirements: [dry_run.repeat, dry_run.waits]
requires_profiles: []
workfile:
  steps:
    - id: known
      repeat: {steps: [{id: w, action: lab.put}, {id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 3, interval: 1h}
    - {id: blind, repeat: {steps: [{id: w, action: lab.put}, {id: a, set: 1}], until: "{{ w.id == 'x' }}", max: 3}}
    - {id: t, action: time.now}
  outputs: {known: "{{ known.a.n }}", blind: "{{ blind.a }}", t: "{{ t }}"}
dry_run: true
actions:
  - {step: "known[0].a", outcome: success, result: {n: 0}}
  - {step: "known[1].a", outcome: success, result: {n: 4}}
expect:
  outcome: completed
  steps:
    known: succeeded
    "known[0].w": suppressed
    "known[0].a": succeeded
    "known[1].w": suppressed
    "known[1].a": succeeded
    blind: suppressed
    "blind[0].w": suppressed
    "blind[0].a": succeeded
    "blind[1].w": not_run
    t: succeeded
  outputs: {known: 4, blind: null, t: "2026-01-01T00:00:00Z"}
