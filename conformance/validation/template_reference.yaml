requirements: [code.reference.unknown]
why: A template uses a name that no step gives it.
needs: resolution
capability: wf.template
workfile:
  steps:
    - {id: a, template: letter.txt, with: {customer: Ada}}
    - {id: b, template: letter.txt, with: {customer: Bob}}
files: {letter.txt: "Hello,\ndear {{ custmer }}\n"}
expect: [reference.unknown]
x-says: ["letter.txt:2:9", did you mean customer]
