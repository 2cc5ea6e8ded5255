requirements: [code.document.name, validation.name.form]
why: An ID has a hyphen.
workfile:
  steps:
    - {id: my-step, set: {n: 1}}
    - {id: next, set: "{{ my_step.n }}"}
expect: [document.name]
x-says: [did you mean my_step]
