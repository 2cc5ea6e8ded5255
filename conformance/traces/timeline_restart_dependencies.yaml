requirements: [restart.dependencies, restart.snapshot]
why: A callee that is missing or altered refuses the restart and ends nothing, and the copy that the run kept is enough.
requires_profiles: [durable-execution]
capability: wf.composition
workfile:
  steps:
    - {id: nap, wait: 1h}
    - {id: sub, call: child.yaml}
  outputs: {n: "{{ sub.n }}"}
files:
  child.yaml: |
    steps: [{id: n, set: 1}]
    outputs: {n: "{{ n }}"}
timeline:
  version: 2
  handles:
    nap: {kind: timer, path: nap, purpose: wait, occurrence: 1, generation: 0}
    child: {kind: child, path: sub, generation: 0}
  operations:
    - {id: nap-starts, await: nap, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: crash, interrupt: process-loss, expect: {}}
    - id: refused
      restore: {from: crash, dependencies: [{path: child.yaml, source: missing}]}
      expect:
        status: refused
        diagnostic: {code: deployment.dependency, reason: content-unavailable}
        snapshot: {runs: {root: active}}
    - id: refused-2
      restore:
        from: crash
        dependencies:
          - {path: child.yaml, source: mismatch, content: "steps: [{id: n, set: 2}]\noutputs: {n: \"{{ n }}\"}\n"}
      expect:
        status: refused
        diagnostic: {code: deployment.dependency, reason: digest-mismatch}
        snapshot: {runs: {root: active}}
    - id: restored
      restore: {from: crash, dependencies: [{path: child.yaml, source: retained}]}
      expect: {status: restored, unchanged: true}
    - {id: nap-fires, expire: nap, expect: {status: applied}}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: completed, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {n: 1}
