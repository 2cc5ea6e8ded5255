workfile:
  steps:
    - {id: a, call: absent.yaml, with: {n: 1}}
    - {id: b, template: absent.txt}
    - {id: c, set: "{{ a.n }} {{ b }}"}
expect: [dependency.missing]
x-errors: 2
