why: A stop deep inside ends the run past a handler, with a result from its own scope in place of outputs that would fault.
requirements: [stop.result, stop.scope, stop.cancels]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - id: all
      for_each:
        in: [1, 2, 3]
        as: n
        steps:
          - {id: twice, set: "{{ n * 2 }}"}
          - {id: out, when: "{{ n == 2 }}", stop: {reason: found, result: {n: "{{ n + twice }}"}}}
      catch: [{steps: [{id: noted, set: 1}]}]
      on_fail: continue
    - {id: after, set: 1}
  outputs: {n: "{{ 1 // inputs.zero }}"}
expect:
  outcome: stopped
  steps:
    all: succeeded
    "all[0].twice": succeeded
    "all[0].out": skipped
    "all[1].twice": succeeded
    "all[1].out": succeeded
    "all[2].twice": not_run
    all.(catch).noted: not_run
    after: not_run
  outputs: {n: 6}
