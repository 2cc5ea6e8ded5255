why: Braces in a script stay as they are, and values reach it through env.
requirements: [shell.literal]
requires_profiles: []
workfile:
  steps:
    - {id: name, set: "Ann; exit"}
    - {id: a, action: shell.run, with: {script: "echo '{{ name }}'", env: {NAME: "{{ name }}"}}}
actions:
  - {step: a, outcome: success, result: {exit_code: 0, stdout: "", stderr: ""}}
expect:
  outcome: completed
  steps: {name: succeeded, a: succeeded}
  dispatched: {a: [{script: "echo '{{ name }}'", env: {NAME: "Ann; exit"}}]}
