why: A result sees both the event and the steps.
requirements: [wait_for.event, body.result]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - {id: ok, wait_for: {event: approved, steps: [{id: base, set: 1}], result: "{{ base + event.n }}"}}
events:
  - {step: ok, outcome: received, event: {n: 2}}
expect:
  outcome: completed
  steps: {ok: succeeded, ok.base: succeeded}
  bindings: {ok: 3}
