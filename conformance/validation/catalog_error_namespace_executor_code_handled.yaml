requirements: [manifest.reserved, manifest.errors]
why: A step may retry and catch the engine's codes, which no manifest declares.
workfile:
  steps:
    - id: a
      action: lab.look
      retry: {attempts: 2, on: [flow.timeout, lab.busy]}
      catch: [{codes: [flow.*, fault.type], result: {n: 0}}]
expect: []
