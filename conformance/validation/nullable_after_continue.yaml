requirements: [code.type.nullable, validation.null.continue]
why: A step that the run goes on from binds null.
needs: resolution
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: continue}
    - {id: b, set: "{{ a.n + 1 }}"}
expect: [type.nullable]
