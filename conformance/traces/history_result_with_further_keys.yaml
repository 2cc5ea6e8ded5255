requirements: [replay.compatible.result, replay.successor]
why: A recorded result that has more keys than its type names still fits it, and is reused.
requires_profiles: [durable-execution, replay]
workfile:
  steps: [{id: pay, action: lab.pay}]
files:
  next.yaml: "steps: [{id: pay, action: lab.pay}, {id: look, action: lab.look, with: {n: 1}}]"
actions: [{step: pay, outcome: success, result: {id: p1, fee: 2}}]
expect: {outcome: completed, steps: {pay: succeeded}}
history:
  version: 1
  at: terminal
  expect: {payloads: {"result:pay@0#1": {class: results, value: '{"fee":2,"id":"p1"}'}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "look@0#1", outcome: success, result: '{"n":2}'}]
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "pay@0#1"}, {kind: live, boundary: "look@0#1", complete: true}]
        effects: [{kind: action, boundary: "look@0#1", arguments: '{"n":1}', after: 2}]
