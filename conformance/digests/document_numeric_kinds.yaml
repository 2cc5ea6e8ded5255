why: A whole float is no int, and a float's zero keeps its sign.
requirements: [digest.document, canonical.numeric_kinds, canonical.float]
kind: document
document: [1, 1.0, 0, 0.0, -0.0, 100, 1e2, 1.50]
canonical: '[1,1.0,0,0.0,-0.0,100,100.0,1.5]'
digest: sha256:37992ff495bb6da6bff60e70e652e59398f1c9fa580f665b05e2165f0e7ac770
