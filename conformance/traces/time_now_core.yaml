why: The clock is an action like any other, which needs no schedule and binds a timestamp.
requirements: [time.now]
requires_profiles: []
workfile:
  steps:
    - {id: t, action: time.now}
  outputs: {kind: "{{ t | type }}", later: "{{ t + '1h' }}"}
actions:
  - {step: t, outcome: success, result: "2031-05-06T07:08:09Z"}
expect:
  outcome: completed
  steps: {t: succeeded}
  dispatched: {t: 1}
  outputs: {kind: timestamp, later: "2031-05-06T08:08:09Z"}
