why: The steps of on_exhausted run once, with the last error, before the run is held.
requirements: [recovery.exhaustion_steps, recovery.hold]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      action: lab.look
      on_fail:
        recover:
          max: 1
          on_exhausted: {steps: [{id: tell, action: lab.echo, with: {value: "{{ error.code }} at {{ error.step }}"}}], then: hold}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a.(on_exhausted).tell, outcome: success, result: 1}
expect:
  outcome: held
  held_at: {step: a, code: flow.recovery_exhausted}
  steps: {a.(on_exhausted).tell: succeeded}
  dispatched: {a: 2, a.(on_exhausted).tell: [{value: lab.declined at a}]}
