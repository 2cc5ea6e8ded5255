requirements: [replay.compatible.artifact, replay.invalidation]
why: Another callee is another artifact, and nothing inside the old child is reused.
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
  other.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    outputs: {n: "{{ look.n + 1 }}"}
  next.yaml: |
    steps:
      - {id: sub, call: other.yaml, with: {n: 1}}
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
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "sub.look@0#1", outcome: success, result: '{"n":5}'}]
      expect:
        status: continued
        decisions:
          - {kind: invalidate, boundary: "sub@0#child", discarded: ["sub@0#child", "sub.look@0#1"]}
          - {kind: live, boundary: "sub@0#child", complete: true}
        effects:
          - {kind: child, boundary: "sub@0#child", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "sub.look@0#1", arguments: '{"n":1}', after: 2}
        state: {payloads: {"output:root": {class: outputs, value: '{"n":6}'}}}
        compatibility:
          - {boundary: "sub@0#child", dimension: generation, compatible: true}
          - {boundary: "sub@0#child", dimension: artifact, compatible: false}
          - {boundary: "sub@0#child", dimension: connection, compatible: true}
          - {boundary: "sub@0#child", dimension: arguments, compatible: true}
          - {boundary: "sub@0#child", dimension: dry-run, compatible: true}
          - {boundary: "sub@0#child", dimension: timeout, compatible: true}
          - {boundary: "sub@0#child", dimension: attempts, compatible: true}
          - {boundary: "sub@0#child", dimension: profile-inputs, compatible: true}
          - {boundary: "sub@0#child", dimension: result, compatible: true}
