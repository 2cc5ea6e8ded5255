why: The contents of file_set_paths, under each other's paths, have another digest.
requirements: [digest.file_set]
kind: file_set
files:
  a/b.txt: "one\n"
  a.txt: "two\n"
  a0: ""
digest: sha256:e886f74da385ed732b3f28bc472789a4df4d41187a5dcf22a9e43c356022d172
