requirements: [records.exact, records.inputs, records.outputs]
why: An integral float, a negative zero, the ends of 64 bits and a key that begins with x- stay exact in every payload.
capability: wf.run-records
workflows:
  main:
    inputs: {given: any}
    steps:
      - {id: echo, action: lab.echo, with: {value: "{{ inputs.given }}"}}
      - {id: ratio, set: "{{ 6 / 3 }}"}
    outputs: {echo: "{{ echo }}", ratio: "{{ ratio }}", x-whole: 2}
runs:
  r:
    workflow: main
    inputs: {given: {x-n: [1, 1.0, -0.0, 9223372036854775807]}}
    actions: [{step: echo, outcome: success, result: [-9223372036854775808, 0.0, 0]}]
operations:
  - {id: go, operation: start, run: r}
  - id: record
    operation: get-run
    run: r
    payloads:
      - {path: [inputs], states: [present, not-recorded], value: '{"given":{"x-n":[1,1.0,-0.0,9223372036854775807]}}'}
      - {path: [steps, ratio, binding], states: [present, not-recorded], value: "2.0"}
      - {path: [outputs], states: [present, not-recorded], value: '{"echo":[-9223372036854775808,0.0,0],"ratio":2.0,"x-whole":2}'}
  - id: step
    operation: get-step
    run: r
    path: echo
    payloads:
      - {path: [attempts, 0, arguments], states: [present, not-recorded], value: '{"value":{"x-n":[1,1.0,-0.0,9223372036854775807]}}'}
      - {path: [attempts, 0, result], states: [present, not-recorded], value: "[-9223372036854775808,0.0,0]"}
      - {path: [binding], states: [present, not-recorded], value: "[-9223372036854775808,0.0,0]"}
