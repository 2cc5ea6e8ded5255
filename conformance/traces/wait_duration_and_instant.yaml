why: A wait lasts for a duration or until an instant, and for no time if that has passed.
requirements: [wait.timer, time.now]
requires_profiles: []
workfile:
  steps:
    - {id: rest, wait: 2h}
    - {id: one, action: time.now}
    - {id: until, wait: "2026-03-01T09:00:00+01:00"}
    - {id: two, action: time.now}
    - {id: past, wait: "2020-01-01T00:00:00Z"}
    - {id: three, action: time.now}
expect:
  outcome: completed
  steps:
    rest: succeeded
    one: succeeded
    until: succeeded
    two: succeeded
    past: succeeded
    three: succeeded
  bindings: {rest: null, one: "2026-01-01T02:00:00Z", two: "2026-03-01T08:00:00Z", three: "2026-03-01T08:00:00Z"}
