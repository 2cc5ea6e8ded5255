requirements: [records.suppressed, records.step_suppressed, records.identity, reduce.facts]
why: A record tells a suppressed null from a plain one, member by member, also once its values are removed.
capability: wf.run-records
workflows:
  top:
    steps:
      - {id: down, call: pay.yaml}
      - {id: blank, set: null}
    outputs: {seen: "{{ down.seen }}", a/b: "{{ down.paid }}", blank: "{{ blank }}"}
  pay:
    steps:
      - {id: look, action: lab.look}
      - {id: pay, action: lab.pay}
    outputs: {seen: "{{ look.n }}", paid: "{{ pay.id }}"}
runs:
  root: {workflow: top, dry_run: true, actions: [{step: down.look, outcome: success, result: {n: 2}}]}
  child: {workflow: pay, parent: {run: root, path: down}}
operations:
  - {id: go, operation: start, run: root, expect: {root: {outcome: completed, dryRun: true}, child: {dryRun: true}}}
  - id: record
    operation: get-run
    run: root
    expect: {suppressed: [/a~1b], steps: {down: {outcome: succeeded, suppressed: [/paid]}, blank: {suppressed: null}}}
    payloads:
      - {path: [outputs], states: [present, not-recorded], value: '{"a/b":null,"blank":null,"seen":2}'}
      - {path: [steps, down, binding], states: [present, not-recorded], value: '{"paid":null,"seen":2}'}
      - {path: [steps, blank, binding], states: [present, not-recorded], value: "null"}
  - {id: write, operation: get-step, run: child, path: pay, expect: {outcome: suppressed, suppressed: [""], attempts: null}}
  - {id: reduce, operation: reduce, run: root, classes: [results, outputs], expect: {suppressed: [/a~1b]}}
