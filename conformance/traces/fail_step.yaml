why: A fail gives its handler its code, message and details, and has workflow.failed if it names no code.
requirements: [fail.code, catch.error]
requires_profiles: []
workfile:
  steps:
    - id: a
      fail: {code: my.own, message: "{{ 1 + 1 }} short", details: {left: "{{ 6 / 3 }}"}}
      catch: [{result: "{{ error }}"}]
    - {id: b, fail: broken}
    - {id: c, set: 1}
expect:
  outcome: failed
  code: workflow.failed
  steps: {a: succeeded, b: failed, c: not_run}
  codes: {a: my.own, b: workflow.failed}
  bindings: {a: {code: my.own, message: 2 short, details: {left: 2.0}, step: a}}
