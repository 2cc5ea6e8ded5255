requirements: [diagnostic.warning.stop_result]
why: The pointer addresses the parsed document, here a stop in a handler.
workfile: |
  steps:
    - id: look
      action: lab.look
      catch:
        - steps: [{id: quit, stop: busy}]
  outputs: {n: "{{ look.n }}"}
expect: []
expect_warnings:
  - {requirement: diagnostic.warning.stop_result, path: /steps/0/catch/0/steps/0, explains: [result-key-nullable]}
x-warns: [warning.stop_result]
