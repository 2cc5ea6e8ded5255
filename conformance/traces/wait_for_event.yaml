why: The step binds its event whole, beside the results of its own steps.
requirements: [wait_for.event, wait_for.steps, type.open_result]
capability: wf.wait_for
requires_profiles: []
workfile:
  steps:
    - id: approval
      timeout: 2d
      wait_for:
        event: approved
        match: {order: 12}
        schema: {fields: {status: string, order: int}}
        steps: [{id: ask, action: lab.pay}]
  outputs: {status: "{{ approval.event.status }}"}
actions:
  - {step: approval.ask, outcome: success, result: {id: x}}
events:
  - {step: approval, outcome: received, event: {status: fine, order: 12, more: 1.0}}
expect:
  outcome: completed
  steps: {approval: succeeded, approval.ask: succeeded}
  dispatched: {approval.ask: 1}
  bindings: {approval.event.status: fine, approval: {event: {status: fine, order: 12, more: 1.0}, ask: {id: x}}}
  outputs: {status: fine}
