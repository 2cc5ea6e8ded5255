requirements: [replay.branches]
why: The branch beside a change is either kept or run again, and the outputs follow that choice.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - id: both
      parallel:
        branches:
          a: [{id: look, action: lab.look, with: {n: 1}}]
          b: [{id: look, action: lab.look, with: {n: 2}}]
  outputs: {a: "{{ both.a.look.n }}", b: "{{ both.b.look.n }}"}
files:
  next.yaml: |
    steps:
      - id: both
        parallel:
          branches:
            a: [{id: look, action: lab.look, with: {n: 3}}]
            b: [{id: look, action: lab.look, with: {n: 2}}]
    outputs: {a: "{{ both.a.look.n }}", b: "{{ both.b.look.n }}"}
actions:
  - {step: both.a.look, outcome: success, result: {n: 10}}
  - {step: both.b.look, outcome: success, result: {n: 20}}
expect: {outcome: completed, outputs: {a: 10, b: 20}}
history:
  version: 1
  at: terminal
  expect: {payloads: {"binding:both": {class: results, value: '{"a":{"look":{"n":10}},"b":{"look":{"n":20}}}'}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions:
        - {boundary: "both.a.look@0#1", outcome: success, result: '{"n":30}'}
        - {boundary: "both.b.look@0#1", outcome: success, result: '{"n":40}'}
      expect:
        any_of:
          - status: continued
            decisions:
              - {kind: invalidate, boundary: "both.a.look@0#1", discarded: ["both.a.look@0#1"]}
              - {kind: reuse, boundary: "both.b.look@0#1"}
              - {kind: live, boundary: "both.a.look@0#1", complete: true}
            effects: [{kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 3}]
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":20}'}}}
          - status: continued
            decisions:
              - {kind: reuse, boundary: "both.b.look@0#1"}
              - {kind: invalidate, boundary: "both.a.look@0#1", discarded: ["both.a.look@0#1"]}
              - {kind: live, boundary: "both.a.look@0#1", complete: true}
            effects: [{kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 3}]
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":20}'}}}
          - status: continued
            decisions:
              - {kind: invalidate, boundary: "both.a.look@0#1", discarded: ["both.a.look@0#1", "both.b.look@0#1"]}
              - {kind: live, boundary: "both.a.look@0#1", complete: true}
            effects:
              - {kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 2}
              - {kind: action, boundary: "both.b.look@0#1", arguments: '{"n":2}', after: 2}
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":40}'}}}
          - status: continued
            decisions:
              - {kind: invalidate, boundary: "both.a.look@0#1", discarded: ["both.a.look@0#1", "both.b.look@0#1"]}
              - {kind: live, boundary: "both.b.look@0#1", complete: true}
            effects:
              - {kind: action, boundary: "both.b.look@0#1", arguments: '{"n":2}', after: 2}
              - {kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 2}
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":40}'}}}
          - status: continued
            decisions:
              - {kind: invalidate, boundary: "both.b.look@0#1", discarded: ["both.b.look@0#1", "both.a.look@0#1"]}
              - {kind: live, boundary: "both.a.look@0#1", complete: true}
            effects:
              - {kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 2}
              - {kind: action, boundary: "both.b.look@0#1", arguments: '{"n":2}', after: 2}
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":40}'}}}
          - status: continued
            decisions:
              - {kind: invalidate, boundary: "both.b.look@0#1", discarded: ["both.b.look@0#1", "both.a.look@0#1"]}
              - {kind: live, boundary: "both.b.look@0#1", complete: true}
            effects:
              - {kind: action, boundary: "both.b.look@0#1", arguments: '{"n":2}', after: 2}
              - {kind: action, boundary: "both.a.look@0#1", arguments: '{"n":3}', after: 2}
            state: {payloads: {"output:root": {class: outputs, value: '{"a":30,"b":40}'}}}
