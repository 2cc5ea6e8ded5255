why: A command is issued again only if its step says that it is idempotent.
requirements: [unknown.reissue]
requires_profiles: []
workfile:
  steps:
    - {id: safe, action: shell.run, with: {script: sync, idempotent: true}, retry: 2, on_unknown: fail}
    - {id: unsafe, action: shell.run, with: {script: send}, retry: 2, on_unknown: fail}
actions:
  - {step: safe, outcome: unknown}
  - {step: safe, outcome: success, result: {exit_code: 0, stdout: "", stderr: ""}}
  - {step: unsafe, outcome: unknown}
  - {step: unsafe, outcome: success, result: {exit_code: 0, stdout: "", stderr: ""}}
expect:
  outcome: failed
  code: flow.action_ambiguous
  steps: {safe: succeeded, unsafe: failed}
  codes: {unsafe: flow.action_ambiguous}
  dispatched: {safe: 2, unsafe: 1}
