why: A value that grows eightfold at every step is refused where it would be sent.
requirements: [run.limits]
requires_profiles: []
workfile:
  steps:
    - {id: a, set: "{{ 100000 | range }}"}
    - id: grown
      route:
        on: true
        cases:
          true:
            - {id: b, set: ["{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}"]}
            - {id: c, set: ["{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}"]}
            - {id: d, set: ["{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}"]}
            - {id: e, action: lab.echo, with: {value: "{{ d }}"}}
expect:
  outcome: failed
  code: fault.limit
  steps:
    a: succeeded
    grown: failed
    grown.b: succeeded
    grown.c: succeeded
    grown.d: succeeded
    grown.e: failed
  codes: {grown: fault.limit, grown.e: fault.limit}
  dispatched: {grown.e: 0}
