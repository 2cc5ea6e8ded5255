requirements: [records.outcome, records.stop, records.children, records.child_lookup, records.step_outcome]
why: Each pass has a child with its own outcome, and the handler of a call is no step of the child that failed.
capability: wf.run-records
workflows:
  top:
    steps:
      - id: each
        for_each:
          in: [0, 1, 2]
          as: n
          steps:
            - {id: go, call: pick.yaml, with: {n: "{{ n }}"}, catch: [{steps: [{id: note, set: caught}]}]}
  pick:
    inputs: {n: int}
    steps:
      - {id: quit, when: "{{ inputs.n == 1 }}", stop: {reason: one}}
      - {id: refuse, when: "{{ inputs.n == 2 }}", fail: {code: shop.closed}}
files:
  pick-2.yaml: |
    inputs: {n: int}
    steps: [{id: other, set: 1}]
runs:
  root: {workflow: top}
  plain: {workflow: pick, parent: {run: root, path: "each[0].go"}}
  early: {workflow: pick, parent: {run: root, path: "each[1].go"}}
  broken: {workflow: pick, parent: {run: root, path: "each[2].go"}}
  later: {workflow: top}
  revised: {workflow: pick, definition: pick-2.yaml, parent: {run: later, path: "each[0].go"}}
  revised_1: {workflow: pick, definition: pick-2.yaml, parent: {run: later, path: "each[1].go"}}
  revised_2: {workflow: pick, definition: pick-2.yaml, parent: {run: later, path: "each[2].go"}}
operations:
  - id: go
    operation: start
    run: root
    expect:
      root: {outcome: completed}
      plain: {outcome: completed}
      early: {outcome: stopped}
      broken: {outcome: failed, code: shop.closed}
  - {id: early, operation: get-run, run: early, expect: {stop: {step: quit}, steps: {refuse: null}}}
  - {id: broken, operation: get-run, run: broken, expect: {steps: {refuse: {outcome: failed}, (catch).note: null}}}
  - {id: handler, operation: get-step, run: root, path: "each[2].go.(catch).note", expect: {outcome: succeeded}}
  - {id: not_the_childs, operation: get-step, run: broken, path: (catch).note, refusal: step-not-found}
  - {id: caught, operation: get-step, run: root, path: "each[2].go", expect: {outcome: succeeded, code: shop.closed}}
  - {id: again, operation: start, run: later}
  - {id: revised, operation: get-run, run: revised, expect: {steps: {other: {outcome: succeeded}}}}
  - {id: picks, operation: list, workflow: pick, members: [plain, early, broken, revised, revised_1, revised_2]}
