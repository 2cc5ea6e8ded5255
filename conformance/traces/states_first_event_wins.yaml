why: The event that comes first chooses the transition, whichever is declared first.
requirements: [states.accepts, timer.released]
requires_profiles: [stateful-workflow]
workfile:
  initial: open
  state: {paid: 0, note: kept}
  states:
    open:
      on:
        payment:
          event: order.paid
          accepts: "{{ event.amount > 0 }}"
          into: {paid: "{{ state.paid + event.amount }}"}
          to: check
        withdrawal: {event: order.withdrawn, into: {note: withdrawn}, to: closed}
      after: {delay: 7d, into: {note: expired}, to: closed}
    check:
      steps: [{id: enough, when: "{{ state.paid >= 10 }}", stop: {result: {state: "{{ state }}", at: null}}}]
      to: open
    closed: {final: true, steps: [{id: t, action: time.now}]}
  outputs: {state: "{{ state }}", at: "{{ t if true else null }}"}
events:
  - {step: "open[0].withdrawal", outcome: received, event: {}}
  - {step: "open[0].payment", outcome: received, event: {amount: 40}}
expect:
  outcome: completed
  steps: {"closed[1].t": succeeded, "check[1].enough": not_run}
  outputs: {state: {paid: 0, note: withdrawn}, at: "2026-01-01T00:00:00Z"}
