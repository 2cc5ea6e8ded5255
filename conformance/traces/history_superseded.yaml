requirements: [replay.compatible.generation, replay.reconstruct]
why: Superseded attempts stay in the history, and a successor reuses only the generation that stands.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: pay, action: lab.pay, with: {n: 1}, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
    - {id: ship, action: lab.put, with: {n: 2}, on_fail: {recover: {from: pay}}}
    - {id: tell, action: lab.echo, with: {value: "{{ pay.id }}"}}
files:
  next.yaml: |
    steps:
      - {id: pay, action: lab.pay, with: {n: 1}, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
      - {id: ship, action: lab.put, with: {n: 2}, on_fail: {recover: {from: pay}}}
      - {id: tell, action: lab.echo, with: {value: "Paid {{ pay.id }}"}}
actions:
  - {step: pay, outcome: success, result: {id: p1}}
  - {step: ship, outcome: failure, code: lab.busy}
  - {step: pay.(undo), outcome: success, result: {id: r1}}
  - {step: pay, outcome: success, result: {id: p2}}
  - {step: ship, outcome: success, result: {id: s1}}
  - {step: tell, outcome: success, result: true}
expect: {outcome: completed, steps: {pay: succeeded, ship: succeeded, tell: succeeded}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      generations: {root: 1}
      superseded: ["pay@0#1", "ship@0#1"]
      codes: {"ship@0#1": lab.busy}
      dispatch: {"pay@0#1": succeeded, "ship@0#1": failed, "pay.(undo)@0#1": succeeded, "pay@1#1": succeeded}
      recovery: {scope: root, from: 0, to: 1, redo: [pay, ship, tell]}
    payloads:
      "result:pay@0#1": {class: results, value: '{"id":"p1"}'}
      "arguments:pay.(undo)@0#1": {class: arguments, value: '{"id":"p1"}'}
      "result:pay@1#1": {class: results, value: '{"id":"p2"}'}
      "binding:pay": {class: results, value: '{"id":"p2"}'}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "tell@1#1", value: '{"value":"p2"}'}]}}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "tell@1#1", outcome: success, result: 'true'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "pay.(undo)@0#1"}
          - {kind: reuse, boundary: "pay@1#1"}
          - {kind: reuse, boundary: "ship@1#1"}
          - {kind: invalidate, boundary: "tell@1#1", discarded: ["tell@1#1"]}
          - {kind: live, boundary: "tell@1#1", complete: true}
        effects: [{kind: action, boundary: "tell@1#1", arguments: '{"value":"Paid p2"}', after: 5}]
        compatibility:
          - {boundary: "pay@0#1", dimension: generation, compatible: false}
          - {boundary: "ship@0#1", dimension: generation, compatible: false}
          - {boundary: "tell@1#1", dimension: generation, compatible: true}
          - {boundary: "tell@1#1", dimension: artifact, compatible: true}
          - {boundary: "tell@1#1", dimension: connection, compatible: true}
          - {boundary: "tell@1#1", dimension: arguments, compatible: false}
          - {boundary: "tell@1#1", dimension: dry-run, compatible: true}
          - {boundary: "tell@1#1", dimension: timeout, compatible: true}
          - {boundary: "tell@1#1", dimension: attempts, compatible: true}
          - {boundary: "tell@1#1", dimension: profile-inputs, compatible: true}
          - {boundary: "tell@1#1", dimension: result, compatible: true}
