requirements: [code.action.arguments, manifest.triggers]
why: A trigger has a setting that its manifest lacks.
needs: resolution
capability: wf.trigger
workfile:
  triggers: [{on: desk.opened, with: {queue: billing, urgent: true}}]
  steps: []
expect: [action.arguments]
