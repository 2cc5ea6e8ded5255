why: A state in which nothing happens is left after its delay, and the outputs see the final state's steps.
requirements: [states.after, states.outputs, states.paths]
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
  - {step: "open[0].payment", outcome: received, event: {amount: 4}}
expect:
  outcome: completed
  steps: {"check[1].enough": skipped, "closed[3].t": succeeded}
  outputs: {state: {paid: 4, note: expired}, at: "2026-01-08T00:00:00Z"}
