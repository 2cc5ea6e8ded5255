requirements: [records.withheld, records.not_recorded, reduce.unavailable]
why: A secret is withheld wherever it goes, a large binding need not be kept, and a reduction relabels neither.
capability: wf.run-records
workflows:
  main:
    steps:
      - {id: small, set: "0123456789 0123456789 0123456789 0123456789 0123456789 0123456789 0123456789"}
      - {id: medium, set: "{{ small }}{{ small }}{{ small }}{{ small }}{{ small }}{{ small }}{{ small }}{{ small }}"}
      - {id: large, set: "{{ medium }}{{ medium }}{{ medium }}{{ medium }}{{ medium }}{{ medium }}{{ medium }}"}
      - {id: login, action: lab.echo, with: {value: ann}}
      - {id: use, action: lab.echo, with: {value: "{{ login }}"}}
      - {id: down, call: leaf.yaml, with: {address: "{{ login }}"}}
      - {id: derived, set: "{{ login | base64 }}"}
    outputs: {address: "{{ login }}"}
  leaf:
    inputs: {address: any}
    steps: [{id: look, action: lab.look}]
    outputs: {address: "{{ inputs.address }}"}
runs:
  child: {workflow: leaf, parent: {run: r, path: down}}
  r:
    workflow: main
    actions:
      - {step: login, outcome: success, result: "https://ann:Zq8vT3kLm2Xw@db.invalid/orders"}
      - {step: use, outcome: success, result: ok}
      - {step: down.look, outcome: success, result: {n: 1}}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: completed}}}
  - id: record
    operation: get-run
    run: r
    payloads:
      - {path: [steps, large, binding], states: [not-recorded]}
      - {path: [steps, login, attempts, 0, arguments], states: [present, not-recorded], value: '{"value":"ann"}'}
      - {path: [steps, login, attempts, 0, result], states: [withheld, not-recorded]}
      - {path: [steps, login, binding], states: [withheld, not-recorded]}
      - {path: [steps, use, attempts, 0, arguments], states: [withheld, not-recorded]}
      - {path: [steps, derived, binding], states: [withheld, not-recorded]}
      - {path: [outputs], states: [withheld, not-recorded]}
  - id: child
    operation: get-run
    run: child
    payloads: [{path: [inputs], states: [withheld, not-recorded]}, {path: [outputs], states: [withheld, not-recorded]}]
  - id: reduce
    operation: reduce
    run: r
    classes: [inputs, arguments, results, events, outputs]
    payloads:
      - {path: [steps, small, binding], states: [removed, not-recorded]}
      - {path: [steps, large, binding], states: [not-recorded]}
      - {path: [steps, login, attempts, 0, result], states: [withheld, not-recorded]}
