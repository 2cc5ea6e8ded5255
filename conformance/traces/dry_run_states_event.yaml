why: The run gets no further than the first state that waits for an event, not even by its `after`.
requirements: [dry_run.states]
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
dry_run: true
events:
  - {step: "open[0].payment", outcome: received, event: {amount: 40}}
expect:
  outcome: completed
  steps: {"check[1].enough": not_run, "closed[1].t": not_run}
  outputs: {state: null, at: null}
