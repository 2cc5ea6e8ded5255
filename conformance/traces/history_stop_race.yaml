requirements: [replay.stop]
why: Whichever of two stops won, replay keeps that one's result.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - id: race
      parallel:
        branches:
          a: [{id: done, stop: {result: {by: a}}}]
          b: [{id: done, stop: {result: {by: b}}}]
  outputs: {by: nobody}
expect: {outcome: stopped}
history:
  version: 1
  at: terminal
  expect: {facts: {stops: {root: {reason: null}}}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect:
        any_of:
          - status: matched
            source:
              facts: {stops: {root: {path: race.a.done}}}
              payloads: {"output:root": {class: outputs, value: '{"by":"a"}'}}
            evaluations: [{boundary: race.a.done.result, value: '{"by":"a"}'}]
          - status: matched
            source:
              facts: {stops: {root: {path: race.b.done}}}
              payloads: {"output:root": {class: outputs, value: '{"by":"b"}'}}
            evaluations: [{boundary: race.b.done.result, value: '{"by":"b"}'}]
