requirements: [code.deployment.capability, validation.feature.states]
why: A machine with a subscription is unsupported where only stateful-workflow is lacking.
needs: resolution
workfile:
  initial: open
  states:
    open: {on: {pay: {event: paid, to: done}}}
    done: {final: true}
profiles: [durable-execution, replay]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}
