why: The handler has each failure first. Only what it passes on is recovered, and in the end given to on_exhausted.
requirements: [policy.precedence, recovery.exhaustion_steps, call.failure]
capability: wf.composition
requires_profiles: [durable-execution]
files:
  child.yaml: |
    inputs: {n: {type: int, default: 1}}
    steps:
      - {id: fetch, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: share, set: "{{ 6 // inputs.n }}"}
      - {id: save, action: lab.pay, on_unknown: abort}
    outputs: {share: "{{ share }}", saved: "{{ save.id }}"}
workfile:
  steps:
    - id: c
      call: child.yaml
      catch:
        - steps:
            - {id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}
            - {id: pass_on, fail: {code: my.own}}
      on_fail:
        recover:
          max: 1
          on_exhausted: {steps: [{id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}], then: fail}
actions:
  - {step: c.fetch, outcome: failure, code: lab.busy}
  - {step: c.(catch).tell, outcome: success, result: 1}
  - {step: c.fetch, outcome: failure, code: lab.declined}
  - {step: c.(catch).tell, outcome: success, result: 2}
  - {step: c.(on_exhausted).tell, outcome: success, result: 3}
expect:
  outcome: failed
  code: my.own
  steps:
    c: failed
    c.fetch: failed
    c.(catch).tell: succeeded
    c.(catch).pass_on: failed
    c.(on_exhausted).tell: succeeded
  codes: {c: my.own, c.fetch: lab.declined, c.(catch).pass_on: my.own}
  dispatched:
    c.fetch: 2
    c.(catch).tell: [{value: lab.busy}, {value: lab.declined}]
    c.(on_exhausted).tell: [{value: my.own}]
