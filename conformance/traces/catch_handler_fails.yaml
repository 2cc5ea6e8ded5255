why: A handler's failure goes to no later handler of its step, but outwards, with the handler's own path.
requirements: [catch.failure, failure.origin]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel:
        branches:
          one:
            - id: a
              action: lab.look
              catch:
                - {codes: [lab.busy], steps: [{id: other, action: lab.look}], result: {n: 1}}
                - {codes: [lab.declined], result: {n: 2}}
      catch: [{result: "{{ error.code }} at {{ error.step }}"}]
actions:
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.one.a.(catch).other, outcome: failure, code: lab.declined}
expect:
  outcome: completed
  steps: {p: succeeded, p.one.a: failed, p.one.a.(catch).other: failed}
  codes: {p: lab.declined, p.one.a: lab.declined, p.one.a.(catch).other: lab.declined}
  bindings: {p: lab.declined at p.one.a.(catch).other}
