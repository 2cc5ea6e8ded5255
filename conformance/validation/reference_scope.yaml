requirements: [code.reference.scope, validation.name.visible, validation.name.error]
why: Later steps, other branches, a loop's name and error are not visible.
needs: resolution
workfile:
  steps:
    - {id: early, set: "{{ late }}"}
    - {id: own, set: "{{ own }}"}
    - {id: both, parallel: {branches: {a: [{id: x, set: 1}], b: [{id: y, set: "{{ x }}"}]}}}
    - {id: loop, for_each: {in: [1], as: n, steps: []}}
    - {id: late, set: ["{{ y }}", "{{ n }}", "{{ error.code }}"]}
expect: [reference.scope]
x-errors: 6
x-says: [inside both]
