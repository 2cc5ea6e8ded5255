requirements: [code.type.nullable, validation.null.trigger]
why: A run may start without its only trigger.
needs: resolution
capability: wf.trigger
workfile:
  triggers: [{on: desk.opened, with: {queue: billing}}]
  steps: [{id: a, set: "ticket {{ trigger.ticket.id }}"}]
expect: [type.nullable]
