requirements: [reduce.inputs, reduce.arguments, reduce.results, reduce.outputs, reduce.cumulative, reduce.facts]
why: One value is in four classes, each reduction takes it from one more, and another run keeps it.
capability: wf.run-records
workflows:
  main:
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: nap, wait: 0s}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n }}"}}
    outputs: {n: "{{ look.n }}"}
runs:
  r:
    workflow: main
    inputs: {n: 8}
    actions: [{step: look, outcome: success, result: {n: 8}}, {step: pay, outcome: success, result: {id: p}}]
  other:
    workflow: main
    inputs: {n: 8}
    actions: [{step: look, outcome: success, result: {n: 8}}, {step: pay, outcome: success, result: {id: p}}]
operations:
  - {id: go, operation: start, run: r}
  - {id: other, operation: start, run: other}
  - {id: baseline, operation: get-run, run: r, expect: {removed: null}}
  - {id: other_before, operation: get-run, run: other}
  - id: arguments
    operation: reduce
    run: r
    classes: [arguments]
    payloads:
      - {path: [steps, look, attempts, 0, arguments], states: [removed, not-recorded]}
      - {path: [steps, pay, attempts, 0, arguments], states: [removed, not-recorded]}
      - {path: [inputs], states: [present, not-recorded], value: '{"n":8}'}
  - id: inputs
    operation: reduce
    run: r
    classes: [inputs]
    expect: {removed: [inputs, arguments]}
    payloads: [{path: [inputs], states: [removed, not-recorded]}, {path: [steps, look, binding], states: [present, not-recorded], value: '{"n":8}'}]
  - id: results
    operation: reduce
    run: r
    classes: [results]
    payloads:
      - {path: [steps, look, binding], states: [removed, not-recorded]}
      - {path: [steps, look, attempts, 0, result], states: [removed, not-recorded]}
      - {path: [outputs], states: [present, not-recorded], value: '{"n":8}'}
  - {id: outputs, operation: reduce, run: r, classes: [outputs, inputs], payloads: [{path: [outputs], states: [removed, not-recorded]}]}
  - {id: step, operation: get-step, run: r, path: pay, expect: {outcome: succeeded, attempts: [{dispatch: succeeded}]}}
  - {id: afterwards, operation: get-run, run: r, expect: {removed: [inputs, arguments, results, outputs]}}
  - {id: other_after, operation: get-run, run: other}
  - {id: listed, operation: list, members: [r, other]}
