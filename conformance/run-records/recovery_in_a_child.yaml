requirements: [records.superseded, records.step_outcome, records.child_lookup]
why: What a child's recovery takes back is superseded until it is reached again, and its caller's step of the same name is not.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  top:
    steps:
      - {id: look, action: lab.look}
      - {id: down, call: redo.yaml}
  redo:
    steps:
      - {id: look, action: lab.look}
      - {id: put, action: lab.put, on_fail: {recover: {from: look, delay: 1d}}}
runs:
  root:
    workflow: top
    actions:
      - {step: look, outcome: success, result: {n: 1}}
      - {step: down.look, outcome: success, result: {n: 2}}
      - {step: down.put, outcome: failure, code: lab.busy}
  child: {workflow: redo, parent: {run: root, path: down}}
operations:
  - {id: go, operation: start, run: root, expect: {root: {outcome: suspended}, child: {outcome: suspended}}}
  - id: child
    operation: get-run
    run: child
    expect:
      generation: 1
      steps: {look: {outcome: superseded, binding: null, attempts: [{superseded: true}]}, put: {outcome: superseded}}
    entries: [{kind: recovery, step: put, generation: 1}]
  - {id: callers, operation: get-step, run: root, path: look, expect: {outcome: succeeded, attempts: [{superseded: null}]}}
