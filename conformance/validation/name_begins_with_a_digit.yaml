requirements: [code.document.name, validation.name.form]
why: An ID begins with a digit.
workfile:
  steps: [{id: 2nd, set: 1}]
expect: [document.name]
