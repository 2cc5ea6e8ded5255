why: A file that holds a map is still only bytes.
requirements: [digest.file]
kind: file
file: "a: 1\nb: 2\n"
digest: sha256:d02b8bb58aa82e872f709035f39b734b9f28dde0c3d305698a95d04aec594cfa
