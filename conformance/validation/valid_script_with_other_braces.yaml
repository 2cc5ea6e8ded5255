requirements: [builtin.actions]
why: A script's braces are not expressions.
workfile:
  steps:
    - {id: ps, action: shell.run, with: {script: "docker ps --format '{{ .Names }} {{json .}}'; echo ${HOME}"}}
expect: []
