requirements: [replay.withheld]
why: A credential is withheld, stays so through a reduction, and is never stood in for.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: login, action: lab.echo, with: {value: db}}
    - {id: use, action: lab.echo, with: {value: "{{ login.url | upper }}"}}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: login, outcome: success, result: {url: "postgres://app:Zq81xLmP02vKd93h@db.example/shop"}}
  - {step: use, outcome: success, result: true}
expect: {outcome: completed, steps: {look: succeeded, login: succeeded, use: succeeded}}
reduce: [results]
history:
  version: 1
  at: terminal
  expect:
    payloads:
      "binding:look": {class: results, value: '{"n":2}'}
      "result:login@0#1": {class: results, withheld: true}
      "binding:login": {class: results, withheld: true}
      "result:use@0#1": {class: results, value: 'true'}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "login@0#1", class: results}}
    - id: show_less
      operation: reconstruct
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "look@0#1", class: results}}
