why: A stop under a suppressed condition stops nothing, and a stop's result is suppressed member by member.
requirements: [dry_run.outputs, stop.result]
requires_profiles: []
workfile:
  steps:
    - {id: paid, action: lab.pay}
    - {id: maybe, when: "{{ paid.id == 'x' }}", stop: {result: {id: early, n: 1}}}
    - {id: out, stop: {result: {id: "{{ paid.id }}", n: 2}}}
  outputs: {id: none, n: 0}
dry_run: true
expect:
  outcome: stopped
  steps: {paid: suppressed, maybe: suppressed, out: succeeded}
  outputs: {id: null, n: 2}
