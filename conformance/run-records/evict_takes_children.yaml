requirements: [evict.children, refusal.run_not_retained, refusal.run_not_found]
why: A child goes with its root, and cannot go alone.
capability: wf.run-records
workflows:
  top: {steps: [{id: down, call: leaf.yaml}]}
  leaf: {steps: [{id: a, set: 1}]}
runs:
  root: {workflow: top}
  child: {workflow: leaf, parent: {run: root, path: down}}
operations:
  - {id: go, operation: start, run: root}
  - {id: record, operation: get-run, run: root, entries: [{kind: call}, {kind: ending, step: down.a}, {kind: return}]}
  - {id: evict_alone, operation: evict, run: child, refusal: invalid-request}
  - {id: forget_alone, operation: forget, run: child, refusal: invalid-request}
  - {id: still_there, operation: list, members: [root, child]}
  - {id: evict, operation: evict, run: root}
  - {id: evicted, operation: get-run, run: child, refusal: run-not-retained}
  - {id: unlisted, operation: list, workflow: leaf, members: []}
  - {id: forget, operation: forget, run: root}
  - {id: forgotten, operation: get-step, run: child, path: a, refusal: run-not-found}
