requirements: [code.action.unknown, manifest.triggers]
why: The connector has no such trigger.
needs: resolution
capability: wf.trigger
workfile:
  triggers: [{on: desk.closed}]
  steps: []
expect: [action.unknown]
