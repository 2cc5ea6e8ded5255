why: A command that exits with 3 fails with shell.exit, and its streams are the details.
requirements: [shell.result, catch.error]
requires_profiles: []
workfile:
  steps:
    - {id: fine, action: shell.run, with: {script: "true"}}
    - id: bad
      action: shell.run
      with: {script: exit 3}
      catch: [{steps: [{id: pass_on, fail: {code: my.own, details: "{{ error.details }}"}}]}]
      on_fail: continue
    - id: seen
      action: shell.run
      with: {script: exit 4}
      catch: [{codes: [shell.exit], result: "{{ error.details }}"}]
actions:
  - {step: fine, outcome: success, result: {exit_code: 0, stdout: "out\n", stderr: err}}
  - {step: bad, outcome: success, result: {exit_code: 3, stdout: "", stderr: ""}}
  - {step: seen, outcome: success, result: {exit_code: 4, stdout: half, stderr: broke}}
expect:
  outcome: completed
  steps: {fine: succeeded, bad: failed, bad.(catch).pass_on: failed, seen: succeeded}
  codes: {bad: my.own, bad.(catch).pass_on: my.own, seen: shell.exit}
  bindings:
    fine: {exit_code: 0, stdout: "out\n", stderr: err}
    seen: {exit_code: 4, stdout: half, stderr: broke}
