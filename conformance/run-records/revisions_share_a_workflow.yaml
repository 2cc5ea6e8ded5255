requirements: [records.workflow, records.list_workflow, records.pins]
why: A revision with another name and other steps is the same workflow, and each run keeps the pin of its own.
capability: wf.run-records
workflows:
  main: {name: first, steps: [{id: a, set: 1}]}
files:
  second.yaml: |
    name: second
    steps: [{id: b, set: 2}]
runs:
  old: {workflow: main}
  new: {workflow: main, definition: second.yaml}
operations:
  - {id: old, operation: start, run: old, at: started}
  - {id: new, operation: start, run: new, expect: {new: {name: second}}}
  - {id: old_goes_on, operation: advance, run: old, expect: {old: {name: first, outcome: completed}}}
  - {id: both, operation: list, workflow: main, members: [old, new]}
  - {id: old_record, operation: get-run, run: old, expect: {steps: {a: {outcome: succeeded}, b: null}}}
  - {id: new_record, operation: get-run, run: new, expect: {steps: {a: null, b: {outcome: succeeded}}}}
