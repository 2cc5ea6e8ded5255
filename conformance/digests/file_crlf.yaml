why: Line endings are not converted.
requirements: [digest.file]
kind: file
file: "abc\r\n"
digest: sha256:552bab6864c7a7b69a502ed1854b9245c0e1a30f008aaa0b281da62585fdb025
