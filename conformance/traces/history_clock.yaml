requirements: [replay.recorded_time]
why: The clock is read once, and its recorded time serves every replay.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: now, action: time.now}
  outputs: {at: "{{ now }}"}
files:
  next.yaml: |
    steps:
      - {id: now, action: time.now}
      - {id: later, action: time.now}
    outputs: {at: "{{ now }}", later: "{{ later }}"}
actions: [{step: now, outcome: success, result: "2020-02-03T04:05:06Z"}]
expect: {outcome: completed, steps: {now: succeeded}, outputs: {at: "2020-02-03T04:05:06Z"}}
history:
  version: 1
  at: terminal
  expect: {payloads: {"result:now@0#1": {class: results, value: '"2020-02-03T04:05:06Z"'}}}
  operations:
    - id: check
      operation: reevaluate
      expect: {status: matched, evaluations: [{boundary: root.outputs, value: '{"at":"2020-02-03T04:05:06Z"}'}]}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "later@0#1", outcome: success, result: '"2021-01-01T00:00:00Z"'}]
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "now@0#1"}, {kind: live, boundary: "later@0#1", complete: true}]
        effects: [{kind: clock, boundary: "later@0#1", arguments: '{}', after: 2}]
        state:
          payloads:
            "output:root": {class: outputs, value: '{"at":"2020-02-03T04:05:06Z","later":"2021-01-01T00:00:00Z"}'}
