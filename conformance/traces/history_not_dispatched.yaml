requirements: [replay.reconstruct, replay.successor, cancel.run]
why: A write that was cancelled before it was sent is not in doubt, so a successor sends it and is not held.
requires_profiles: [durable-execution, replay]
workfile:
  steps: [{id: pay, action: lab.pay, with: {n: 1}}]
files:
  next.yaml: |
    steps: [{id: pay, action: lab.pay, with: {n: 1}}]
timeline:
  version: 2
  handles: {pay: {kind: action, path: pay, attempt: 1, generation: 0}}
  fences: [pay]
  operations:
    - {id: prepared, await_fence: pay, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: cancelled, steps: {pay: cancelled}, dispatched: {pay: 0}}
history:
  version: 1
  at: terminal
  expect:
    facts: {runs: {root: cancelled}, steps: {pay: cancelled}}
  operations:
    - id: show
      operation: reconstruct
      expect:
        any_of:
          - {status: reconstructed, source: {facts: {dispatch: {"pay@0#1": not-dispatched}}}}
          - {status: reconstructed, source: {facts: {dispatch: {}}}}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}]
      expect:
        status: continued
        decisions: [{kind: live, boundary: "pay@0#1", complete: true}]
        effects: [{kind: action, boundary: "pay@0#1", arguments: '{"n":1}', after: 1}]
        state: {facts: {runs: {root: completed}, dispatch: {"pay@0#1": succeeded}}}
