requirements: [validation.feature.states, validation.feature.core]
why: A machine with a subscription needs stateful-workflow and nothing else.
workfile:
  initial: open
  states:
    open: {on: {pay: {event: paid, to: done}}}
    done: {final: true}
capabilities: []
profiles: [stateful-workflow]
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
