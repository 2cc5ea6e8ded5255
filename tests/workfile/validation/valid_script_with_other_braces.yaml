workfile:
  steps:
    - {id: ps, action: shell.run, with: {script: "docker ps --format '{{ .Names }} {{json .}}'; echo ${HOME}"}}
expect: []
