why: Any other string with expressions is text, in which a value that is no string or time is its canonical JSON.
requirements: [expr.interpolation]
requires_profiles: []
workfile:
  steps: []
  outputs:
    two: "{{ 1 }}{{ 2 }}"
    scalars: "{{ 'a' }} {{ 1.0 }} {{ true }}"
    times: "{{ 90 | duration }} after {{ 0 | from_unix }}"
    map: "={{ {b: [null], a: 'x'} }}"
    braces: "{{ '{{' }} stays }}"
expect:
  outcome: completed
  steps: {}
  outputs:
    two: "12"
    scalars: a 1.0 true
    times: 1m30s after 1970-01-01T00:00:00Z
    map: '={"a":"x","b":[null]}'
    braces: "{{ stays }}"
