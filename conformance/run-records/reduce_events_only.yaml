requirements: [reduce.events]
why: A run that took no event loses nothing with that class, not even a value that has a member named event.
capability: wf.run-records
workflows:
  main:
    steps:
      - {id: plan, set: {event: launch}}
      - {id: echo, action: lab.echo, with: {value: "{{ plan }}"}}
runs:
  r: {workflow: main, actions: [{step: echo, outcome: success, result: {event: party}}]}
operations:
  - {id: go, operation: start, run: r}
  - {id: baseline, operation: get-run, run: r}
  - id: reduce
    operation: reduce
    run: r
    classes: [events]
    expect: {removed: [events]}
    payloads: [{path: [steps, plan, binding], states: [present, not-recorded], value: '{"event":"launch"}'}]
