requirements: [replay.recorded_delegates, replay.pins]
why: A child run is reused with its steps, and is not started again.
requires_profiles: [durable-execution, replay]
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: sub.yaml, with: {n: 1}}
  outputs: {n: "{{ sub.n }}"}
files:
  sub.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    outputs: {n: "{{ look.n }}"}
  next.yaml: |
    steps:
      - {id: sub, call: sub.yaml, with: {n: 1}}
      - {id: pay, action: lab.pay, with: {n: "{{ sub.n }}"}}
    outputs: {n: "{{ sub.n }}"}
actions: [{step: sub.look, outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {sub: succeeded, sub.look: succeeded}, outputs: {n: 2}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      runs: {root: completed, sub: completed}
      dispatch: {"sub@0#child": succeeded, "sub.look@0#1": succeeded}
      children: {sub: {active: false, identity: {kind: child, path: sub, generation: 0}}}
      contexts: {"sub@0#child": {kind: child, operation: sub.yaml}}
    payloads: {"binding:sub": {class: results, value: '{"n":2}'}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect: {status: matched, evaluations: [{boundary: "sub@0#child", value: '{"n":1}'}, {boundary: root.outputs, value: '{"n":2}'}]}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "sub@0#child"}
          - {kind: reuse, boundary: "sub.look@0#1"}
          - {kind: live, boundary: "pay@0#1", complete: true}
        effects: [{kind: action, boundary: "pay@0#1", arguments: '{"n":2}', after: 3}]
