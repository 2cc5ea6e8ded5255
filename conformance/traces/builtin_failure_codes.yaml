why: The definite failures of built-in actions keep their codes, and none holds the run though most are of writes.
requirements: [on_fail.continue, action.dispatch]
requires_profiles: []
workfile:
  steps:
    - {id: status, action: http.request, with: {url: "https://shop.example/"}, on_fail: continue}
    - {id: transport, action: http.request, with: {url: "https://shop.example/"}, on_fail: continue}
    - {id: body, action: http.get, with: {url: "https://shop.example/"}, on_fail: continue}
    - {id: spawn, action: shell.run, with: {script: "true"}, on_fail: continue}
    - {id: read, action: file.read, with: {path: absent.txt}, on_fail: continue}
    - {id: find, action: python.call, with: {function: "json:absent"}, on_fail: continue}
    - {id: raised, action: python.call, with: {function: "json:loads", args: ["{"]}, on_fail: continue}
actions:
  - {step: status, outcome: failure, code: http.status}
  - {step: transport, outcome: failure, code: http.transport}
  - {step: body, outcome: failure, code: http.body}
  - {step: spawn, outcome: failure, code: shell.spawn}
  - {step: read, outcome: failure, code: file.failed}
  - {step: find, outcome: failure, code: python.import}
  - {step: raised, outcome: failure, code: action.failed}
expect:
  outcome: completed
  steps:
    status: failed
    transport: failed
    body: failed
    spawn: failed
    read: failed
    find: failed
    raised: failed
  codes:
    status: http.status
    transport: http.transport
    body: http.body
    spawn: shell.spawn
    read: file.failed
    find: python.import
    raised: action.failed
  dispatched: {status: 1, transport: 1, body: 1, spawn: 1, read: 1, find: 1, raised: 1}
