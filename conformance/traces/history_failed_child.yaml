why: A successor goes on inside the child that failed, and keeps what that child had done.
requirements: [replay.failed, replay.invalidation]
requires_profiles: [durable-execution, replay]
capability: wf.composition
workfile:
  steps: [{id: sub, call: sub.yaml}]
files:
  sub.yaml: |
    steps:
      - {id: pay, action: lab.pay, with: {n: 1}}
      - {id: look, action: lab.look, with: {n: 2}}
  next.yaml: |
    steps: [{id: sub, call: sub.yaml}]
actions:
  - {step: sub.pay, outcome: success, result: {id: p1}}
  - {step: sub.look, outcome: failure, code: lab.busy}
expect: {outcome: failed, steps: {sub: failed, sub.pay: succeeded, sub.look: failed}}
history:
  version: 1
  at: terminal
  expect: {facts: {runs: {sub: failed}, codes: {"sub@0#child": lab.busy}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "sub.look@0#1", outcome: success, result: '{"n":3}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "sub@0#child"}
          - {kind: reuse, boundary: "sub.pay@0#1"}
          - {kind: invalidate, boundary: "sub.look@0#1", discarded: ["sub.look@0#1"]}
          - {kind: live, boundary: "sub.look@0#1", complete: true}
        effects: [{kind: action, boundary: "sub.look@0#1", arguments: '{"n":2}', after: 4}]
        state: {facts: {runs: {root: completed, sub: completed}, dispatch: {"sub@0#child": succeeded}}}
