requirements: [validation.type.any, manifest.result]
why: An action without a result type gives any, which fits a condition, a list and an argument.
workfile:
  steps:
    - {id: a, action: lab.echo, with: {value: 1}}
    - {id: b, when: "{{ a.go }}", for_each: {in: "{{ a }}", steps: [{id: c, action: lab.look, with: {n: "{{ item }}"}}]}}
expect: []
