requirements: [code.expression.syntax]
why: A template's block is never closed.
needs: resolution
capability: wf.template
workfile:
  steps: [{id: a, template: letter.txt}]
files: {letter.txt: "Hello\n{% if true %}\n"}
expect: [expression.syntax]
x-says: ["letter.txt:2:1"]
