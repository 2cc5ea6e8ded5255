requirements: [code.type.nullable, validation.null.callee_output]
why: A callee may stop without its output.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: child, call: child.yaml}]
  outputs: {n: "{{ child.n + 1 }}"}
files:
  child.yaml: |
    steps: [{id: early, when: "{{ run.dry_run }}", stop: }]
    outputs: {n: 1}
expect: [type.nullable]
