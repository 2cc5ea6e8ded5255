why: A document's digest is that of its canonical JSON.
requirements: [digest.document, digest.form, canonical.layout]
kind: document
document:
  name: a
  steps:
    - id: one
      set: 1
canonical: '{"name":"a","steps":[{"id":"one","set":1}]}'
digest: sha256:ceab63ae8a24581a56ab84da8d9879b0081bc72ec0f0519e3295c800250c96f2
