requirements: [records.parent, records.children, records.child_lookup, records.steps, records.list, records.list_workflow, records.pins, records.child_payloads]
why: A child and a grandchild are runs of their own workflows, under their own callers, with their own paths.
capability: wf.run-records
workflows:
  top:
    steps:
      - {id: down, call: middle.yaml}
      - {id: never, when: "{{ down.n == 0 }}", call: leaf.yaml}
  middle:
    steps: [{id: deeper, call: leaf.yaml}]
    outputs: {n: "{{ deeper.n }}"}
  leaf:
    steps: [{id: look, action: lab.look}]
    outputs: {n: "{{ look.n }}"}
runs:
  root: {workflow: top, actions: [{step: down.deeper.look, outcome: success, result: {n: 7}}]}
  child: {workflow: middle, parent: {run: root, path: down}}
  grandchild: {workflow: leaf, parent: {run: child, path: deeper}}
  unborn: {workflow: leaf, parent: {run: root, path: never}}
  alone: {workflow: leaf, actions: [{step: look, outcome: success, result: {n: 1}}]}
operations:
  - {id: begin, operation: start, run: root, at: started, expect: {child: null}}
  - id: finish
    operation: advance
    run: root
    expect: {root: {outcome: completed}, child: {outcome: completed}, grandchild: {outcome: completed}, unborn: null}
  - {id: alone, operation: start, run: alone}
  - {id: all, operation: list, members: [root, child, grandchild, alone]}
  - {id: leaves, operation: list, workflow: leaf, members: [grandchild, alone]}
  - id: root
    operation: get-run
    run: root
    expect: {steps: {down.deeper.look: {outcome: succeeded}, never: {outcome: skipped}}}
    entries:
      - {kind: call, step: down}
      - {kind: call, step: down.deeper}
      - {kind: ending, step: down.deeper.look}
      - {kind: return, step: down.deeper}
      - {kind: return, step: down}
      - {kind: ending, step: down}
    payloads: [{path: [steps, down, binding], states: [present, not-recorded], value: '{"n":7}'}]
  - id: child
    operation: get-run
    run: child
    expect: {steps: {deeper: {outcome: succeeded}, deeper.look: {outcome: succeeded}, down: null}}
    payloads: [{path: [outputs], states: [present, not-recorded], value: '{"n":7}'}]
  - {id: grandchild, operation: get-run, run: grandchild, expect: {children: {}}}
  - {id: own_path, operation: get-step, run: grandchild, path: look, expect: {attempts: [{boundary: "look@0#1"}]}}
  - {id: callers_path, operation: get-step, run: child, path: down.deeper, refusal: step-not-found}
