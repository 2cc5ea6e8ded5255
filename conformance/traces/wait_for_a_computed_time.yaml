why: A wait takes a timestamp or a duration that an expression gives.
requirements: [wait.timer]
requires_profiles: []
workfile:
  steps:
    - {id: begin, action: time.now}
    - {id: until, wait: "{{ begin + '1d' }}"}
    - {id: rest, wait: "{{ 90 | duration }}"}
    - {id: end, action: time.now}
expect:
  outcome: completed
  steps: {begin: succeeded, until: succeeded, rest: succeeded, end: succeeded}
  bindings: {end: "2026-01-02T00:01:30Z"}
