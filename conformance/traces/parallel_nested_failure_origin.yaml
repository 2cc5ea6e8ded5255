why: A leaf's failure passes through an inner parallel, and the handler sees its path from its own list.
requirements: [failure.origin, catch.error]
requires_profiles: []
workfile:
  steps:
    - id: top
      parallel:
        branches:
          main:
            - id: p
              parallel:
                branches:
                  one:
                    - {id: q, parallel: {branches: {deep: [{id: a, action: lab.look}, {id: b, set: 1}]}}}
                    - {id: c, set: 1}
              catch: [{result: "{{ error.code }} at {{ error.step }}"}]
          beside: [{id: rest, wait: 1h}]
actions:
  - {step: top.main.p.one.q.deep.a, outcome: failure, code: lab.declined}
expect:
  outcome: completed
  steps:
    top: succeeded
    top.main.p: succeeded
    top.main.p.one.q: failed
    top.main.p.one.q.deep.a: failed
    top.main.p.one.q.deep.b: not_run
    top.main.p.one.c: not_run
    top.beside.rest: succeeded
  codes: {top.main.p: lab.declined, top.main.p.one.q: lab.declined, top.main.p.one.q.deep.a: lab.declined}
  bindings: {top.main.p: lab.declined at p.one.q.deep.a}
