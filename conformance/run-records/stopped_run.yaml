requirements: [records.stop, records.outputs, reduce.outputs, reduce.results, reduce.facts]
why: A stop's result is the outputs and its reason a result, while the step that stopped is a fact.
capability: wf.run-records
workflows:
  main:
    steps:
      - id: scan
        for_each: {in: [4], as: n, steps: [{id: found, stop: {reason: "Found {{ n }}", result: {n: "{{ n }}"}}}]}
      - {id: after, set: 0}
    outputs: {n: "{{ after }}"}
runs:
  r: {workflow: main}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: stopped, code: null}}}
  - id: record
    operation: get-run
    run: r
    expect: {stop: {step: "scan[0].found"}, steps: {after: null}}
    payloads:
      - {path: [outputs], states: [present, not-recorded], value: '{"n":4}'}
      - {path: [stop, reason], states: [present, not-recorded], value: '"Found 4"'}
  - {id: outputs, operation: reduce, run: r, classes: [outputs], payloads: [{path: [outputs], states: [removed, not-recorded]}]}
  - {id: results, operation: reduce, run: r, classes: [results], payloads: [{path: [stop, reason], states: [removed, not-recorded]}]}
