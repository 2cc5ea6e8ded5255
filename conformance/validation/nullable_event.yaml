requirements: [code.type.nullable, validation.null.event, validation.null.member]
why: The event is null after a timeout that continues, and so are its members.
needs: resolution
capability: wf.wait_for
workfile:
  steps:
    - {id: a, wait_for: {event: paid, on_timeout: continue}, timeout: 1h}
    - {id: b, set: "by {{ a.event.by }}"}
expect: [type.nullable]
