workfile:
  steps:
    - {id: a, wait_for: {event: paid, on_timeout: continue}, timeout: 1h}
    - {id: b, set: "by {{ a.event.by }}"}
expect: [type.nullable]
