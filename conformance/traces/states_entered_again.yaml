why: A state that leads to itself runs its steps again, but not for an event that it does not accept.
requirements: [states.transition, states.paths, wait_for.waits]
requires_profiles: [stateful-workflow]
workfile:
  initial: open
  states:
    open:
      steps: [{id: ask, action: lab.pay}]
      on:
        nudge: {event: nudged, accepts: "{{ event.really }}", to: open}
        close: {event: closed, to: done}
    done: {final: true}
actions:
  - {step: "open[0].ask", outcome: success, result: {id: x}}
  - {step: "open[1].ask", outcome: success, result: {id: y}}
events:
  - {step: "open[0].nudge", outcome: received, event: {really: true}}
  - {step: "open[1].nudge", outcome: received, event: {really: false}}
expect:
  outcome: waiting
  steps: {"open[0].ask": succeeded, "open[1].ask": succeeded, "open[2].ask": not_run}
  dispatched: {"open[0].ask": 1, "open[1].ask": 1}
