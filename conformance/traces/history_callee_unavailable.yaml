requirements: [replay.dependencies, replay.reconstruct.alone]
why: A callee's retained copy is enough, and only reconstructing does without any.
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
    - id: retained
      operation: reevaluate
      dependencies: [{path: sub.yaml, source: retained}]
      expect: {status: matched, evaluations: [{boundary: root.outputs, value: '{"n":2}'}]}
    - id: show
      operation: reconstruct
      dependencies: [{path: sub.yaml, source: missing}]
      expect: {status: reconstructed}
    - id: check
      operation: reevaluate
      dependencies: [{path: sub.yaml, source: missing}]
      expect: {status: refused, diagnostic: {reason: content-unavailable, boundary: root, code: deployment.dependency}}
    - id: again
      operation: continue
      dependencies: [{path: sub.yaml, source: missing}]
      expect: {status: refused, diagnostic: {reason: content-unavailable, boundary: root, code: deployment.dependency}}
    - {id: afterwards, operation: reevaluate, expect: {status: matched}}
