requirements: [builtin.actions]
why: Each built-in action takes its arguments, and gives its typed result.
workfile:
  steps:
    - {id: now, action: time.now}
    - {id: read, action: file.read, with: {path: a.txt}}
    - {id: write, action: file.write, with: {path: b.txt, content: "{{ read.content }}"}}
    - {id: copy, action: file.copy, with: {source: b.txt, destination: c.txt}}
    - {id: shell, action: shell.run, with: {script: "true", lax: true}}
  outputs: {size: "{{ write.bytes + copy.bytes + shell.exit_code }}", age: "{{ now - run.started_at }}"}
expect: []
