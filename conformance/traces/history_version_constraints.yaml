requirements: [replay.version_conflict]
why: A caller and its callee must require one version of a connector, and of the time zones.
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
    - id: connectors
      operation: continue
      definition: next.yaml
      environment:
        constraints:
          - {owner: root, identity: "connector:lab", version: 1.0.0}
          - {owner: sub, identity: "connector:lab", version: 2.0.0}
      expect: {status: refused, diagnostic: {reason: version-conflict, boundary: root, code: deployment.dependency}}
    - id: zones
      operation: continue
      definition: next.yaml
      environment:
        constraints:
          - {owner: root, identity: tzdb, version: 2025a}
          - {owner: sub, identity: tzdb, version: 2025b}
      expect: {status: refused, diagnostic: {reason: version-conflict, boundary: root, code: deployment.dependency}}
    - id: agreed
      operation: continue
      definition: next.yaml
      environment:
        constraints:
          - {owner: root, identity: "connector:lab", version: 1.0.0}
          - {owner: sub, identity: "connector:lab", version: 1.0.0}
      expect: {status: continued, decisions: [{kind: reuse, boundary: "sub@0#child"}, {kind: reuse, boundary: "sub.look@0#1"}]}
