requirements: [code.document.name, validation.fail_code]
why: A fail step uses one of the engine's codes.
needs: resolution
workfile:
  steps: [{id: a, fail: {code: flow.timeout}}]
expect: [document.name]
