why: The same data as document_minimal, in another order and layout, has the same digest.
requirements: [digest.document, canonical.key_order]
kind: document
document:
  # A comment does not count.
  {"steps": [{set: 1, id: 'one'}], name: "a"}
canonical: '{"name":"a","steps":[{"id":"one","set":1}]}'
digest: sha256:ceab63ae8a24581a56ab84da8d9879b0081bc72ec0f0519e3295c800250c96f2
