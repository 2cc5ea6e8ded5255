why: A repeat ends at the first pass in which `until` holds, waits only between passes, and binds the last.
requirements: [repeat.until]
requires_profiles: []
workfile:
  steps:
    - {id: poll, repeat: {steps: [{id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 9, interval: 1m}}
    - {id: t, action: time.now}
actions:
  - {step: "poll[0].a", outcome: success, result: {n: 0}}
  - {step: "poll[1].a", outcome: success, result: {n: 0}}
  - {step: "poll[2].a", outcome: success, result: {n: 5}}
  - {step: "poll[3].a", outcome: success, result: {n: 6}}
expect:
  outcome: completed
  steps:
    poll: succeeded
    "poll[0].a": succeeded
    "poll[1].a": succeeded
    "poll[2].a": succeeded
    "poll[3].a": not_run
    t: succeeded
  bindings: {poll: {a: {n: 5}}, t: "2026-01-01T00:02:00Z"}
