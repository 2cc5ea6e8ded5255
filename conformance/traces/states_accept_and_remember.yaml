why: An event that is not accepted changes nothing. The others update one key of `state`, and keep the rest.
requirements: [states.accepts, states.into, states.paths]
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
  - {step: "open[0].payment", outcome: received, event: {amount: -5}}
  - {step: "open[0].payment", outcome: received, event: {amount: 4}}
  - {step: "open[2].payment", outcome: received, event: {amount: 6}}
expect:
  outcome: stopped
  steps: {"check[1].enough": skipped, "check[3].enough": succeeded}
  outputs: {state: {paid: 10, note: kept}, at: null}
