requirements: [replay.version_conflict, replay.dependencies]
why: A filter package is required in one version by a caller and its callee, and that version must be there.
requires_profiles: [durable-execution, replay]
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: sub.yaml, with: {n: "{{ 2 | units.cents }}"}}
files:
  sub.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n | units.cents }}"}}
  next.yaml: |
    steps:
      - {id: sub, call: sub.yaml, with: {n: "{{ 2 | units.cents }}"}}
actions: [{step: sub.look, outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {sub: succeeded, sub.look: succeeded}, dispatched: {sub.look: [{n: 20000}]}}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"sub@0#child": succeeded, "sub.look@0#1": succeeded}}
  operations:
    - id: conflict
      operation: continue
      definition: next.yaml
      environment:
        constraints:
          - {owner: root, identity: "filter-package:units", version: 1.2.0}
          - {owner: sub, identity: "filter-package:units", version: 1.3.0}
      expect: {status: refused, diagnostic: {reason: version-conflict, boundary: root, code: deployment.dependency}}
    - id: absent
      operation: continue
      definition: next.yaml
      environment:
        constraints: [{owner: root, identity: "filter-package:units", version: 1.3.0}]
      expect: {status: refused, diagnostic: {reason: content-unavailable, boundary: root, code: deployment.dependency}}
    - id: agreed
      operation: continue
      definition: next.yaml
      environment:
        constraints:
          - {owner: root, identity: "filter-package:units", version: 1.2.0}
          - {owner: sub, identity: "filter-package:units", version: 1.2.0}
      expect: {status: continued, decisions: [{kind: reuse, boundary: "sub@0#child"}, {kind: reuse, boundary: "sub.look@0#1"}]}
