requirements: [replay.reconstruct, replay.reevaluate, replay.continue, replay.pins, replay.source_intact]
why: A completed run is reconstructed, matched and continued without any new work.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}"}
inputs: {n: 1}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: pay, outcome: success, result: {id: p1}}
expect:
  outcome: completed
  steps: {look: succeeded, pay: succeeded}
  dispatched: {look: 1, pay: 1}
  outputs: {id: p1}
history:
  version: 1
  at: terminal
  expect:
    facts:
      runs: {root: completed}
      steps: {look: succeeded, pay: succeeded}
      codes: {}
      decisions: {}
      generations: {root: 0}
      suppression: {}
      dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}
      superseded: []
      stops: {}
      timers: {}
      subscriptions: {}
      children: {}
      recovery: {}
      contexts:
        "pay@0#1": {kind: action, operation: lab.pay, dry_run: false, timeout_ms: null, attempts: 1, runs_on: null}
    payloads:
      "input:root": {class: inputs, value: '{"n":1}'}
      "arguments:look@0#1": {class: arguments, value: '{"n":1}'}
      "result:look@0#1": {class: results, value: '{"n":2}'}
      "binding:look": {class: results, value: '{"n":2}'}
      "arguments:pay@0#1": {class: arguments, value: '{"n":200}'}
      "result:pay@0#1": {class: results, value: '{"id":"p1"}'}
      "binding:pay": {class: results, value: '{"id":"p1"}'}
      "output:root": {class: outputs, value: '{"id":"p1"}'}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect:
        status: matched
        evaluations:
          - {boundary: root.inputs, value: '{"n":1}'}
          - {boundary: "look@0#1", value: '{"n":1}'}
          - {boundary: "pay@0#1", value: '{"n":200}'}
          - {boundary: root.outputs, value: '{"id":"p1"}'}
    - id: again
      operation: continue
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: reuse, boundary: "pay@0#1"}]
        compatibility: []
        state: {facts: {runs: {root: completed}}, payloads: {"output:root": {class: outputs, value: '{"id":"p1"}'}}}
