why: "`default` and a test for null get past a skipped step's null, and not past a suppressed value."
requirements: [dry_run.not_null]
requires_profiles: []
workfile:
  steps:
    - {id: skipped, when: "{{ not run.dry_run }}", action: lab.pay}
    - {id: paid, action: lab.pay}
    - {id: a, set: "{{ skipped.id | default('none') }}"}
    - {id: b, set: "{{ paid.id | default('none') }}"}
    - {id: c, when: "{{ skipped == null }}", set: 1}
    - {id: d, when: "{{ paid == null }}", set: 1}
  outputs: {a: "{{ a }}", b: "{{ paid.id | default('none') }}"}
dry_run: true
expect:
  outcome: completed
  steps: {skipped: skipped, paid: suppressed, a: succeeded, b: suppressed, c: succeeded, d: suppressed}
  outputs: {a: none, b: null}
