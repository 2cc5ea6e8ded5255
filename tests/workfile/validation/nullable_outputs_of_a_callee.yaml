workfile:
  steps: [{id: child, call: child.yaml}]
  outputs: {n: "{{ child.n + 1 }}"}
files:
  child.yaml: |
    steps: [{id: early, when: "{{ run.dry_run }}", stop: }]
    outputs: {n: 1}
expect: [type.nullable]
