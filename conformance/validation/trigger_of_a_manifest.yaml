requirements: [manifest.triggers]
why: A manifest gives a trigger its default name and its payload's type.
capability: wf.trigger
workfile:
  triggers: [{on: desk.opened, with: {queue: billing}}]
  steps: [{id: a, when: "{{ trigger.name == 'ticket' }}", set: "{{ trigger.ticket.id | upper }}"}]
expect: []
