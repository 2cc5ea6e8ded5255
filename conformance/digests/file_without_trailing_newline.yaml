why: A file's digest is that of its bytes.
requirements: [digest.file]
kind: file
file: "abc"
digest: sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
