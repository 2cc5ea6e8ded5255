requirements: [records.workflow, records.list_workflow, records.identity]
why: Workflows with one name and one text are still two, and one that has no run or does not exist lists nothing.
capability: wf.run-records
workflows:
  left: {name: twin, steps: [{id: a, set: 1}]}
  right: {name: twin, steps: [{id: a, set: 1}]}
  idle: {name: twin, steps: [{id: a, set: 1}]}
runs:
  l1: {workflow: left}
  l2: {workflow: left}
  r1: {workflow: right}
operations:
  - {id: l1, operation: start, run: l1}
  - {id: r1, operation: start, run: r1}
  - {id: l2, operation: start, run: l2}
  - {id: of_left, operation: list, workflow: left, members: [l1, l2]}
  - {id: of_right, operation: list, workflow: right, members: [r1]}
  - {id: of_idle, operation: list, workflow: idle, members: []}
  - {id: of_nothing, operation: list, workflow: $unknown, members: []}
