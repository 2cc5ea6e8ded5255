why: Paths are sorted whole, and not folder by folder, and an empty file counts.
requirements: [digest.file_set]
kind: file_set
files:
  a/b.txt: "two\n"
  a.txt: "one\n"
  a0: ""
digest: sha256:72de2759219ab131e12126e22356e5ab9609c309062c6f87c11c39b938d3ccce
