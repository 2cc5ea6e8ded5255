why: Of the handlers whose codes match, the first replaces the result, and sees the connector's details.
requirements: [catch.first_match, catch.error]
requires_profiles: []
workfile:
  steps:
    - id: a
      action: lab.look
      on_fail: continue
      catch:
        - {codes: [lab.declined], steps: [{id: wrong, set: 1}], result: {n: 1}}
        - {codes: [flow.timeout, lab.*], steps: [{id: more, set: "{{ error.details.left + 1 }}"}], result: {n: "{{ more }}"}}
        - {codes: [lab.busy], steps: [{id: late, set: 1}], result: {n: 2}}
actions:
  - {step: a, outcome: failure, code: lab.busy, details: {left: 6}}
expect:
  outcome: completed
  steps: {a: succeeded, a.(catch).wrong: not_run, a.(catch).more: succeeded, a.(catch).late: not_run}
  codes: {a: lab.busy}
  bindings: {a: {n: 7}}
