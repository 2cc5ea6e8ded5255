why: The attempts come first, then the handler once with the last error, and on_fail takes the handler's failure.
requirements: [policy.precedence, catch.failure, retry.budget]
requires_profiles: []
workfile:
  steps:
    - id: a
      action: lab.look
      retry: 2
      catch:
        - steps:
            - {id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}
            - {id: give_up, fail: {code: my.own}}
      on_fail: continue
    - {id: after, set: 1}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
  - {step: a.(catch).tell, outcome: success, result: 1}
  - {step: a.(catch).tell, outcome: success, result: 2}
expect:
  outcome: completed
  steps: {a: failed, a.(catch).tell: succeeded, a.(catch).give_up: failed, after: succeeded}
  codes: {a: my.own, a.(catch).give_up: my.own}
  dispatched: {a: 2, a.(catch).tell: [{value: lab.declined}]}
