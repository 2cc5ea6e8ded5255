requirements: [code.dependency.missing]
why: A callee and a template are absent.
needs: resolution
validator_claims: {capabilities: [wf.composition, wf.template]}
workfile:
  steps:
    - {id: a, call: absent.yaml, with: {n: 1}}
    - {id: b, template: absent.txt}
    - {id: c, set: "{{ a.n }} {{ b }}"}
expect: [dependency.missing]
x-errors: 2
