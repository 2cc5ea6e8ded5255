why: A timer takes no time, and a wait for an event is suppressed though the event is there.
requirements: [dry_run.waits]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - {id: rest, wait: 1d}
    - {id: ok, wait_for: {event: approved}}
    - {id: t, action: time.now}
  outputs: {event: "{{ ok.event }}", t: "{{ t }}"}
dry_run: true
events:
  - {step: ok, outcome: received, event: {n: 1}}
expect:
  outcome: completed
  steps: {rest: succeeded, ok: suppressed, t: succeeded}
  outputs: {event: null, t: "2026-01-01T00:00:00Z"}
