why: Paths sort by UTF-16 unit, so one beyond U+FFFF comes before U+FF61.
requirements: [digest.file_set, canonical.key_order]
kind: file_set
files:
  z.txt: z
  "😀.txt": astral
  "｡.txt": stop
digest: sha256:4b70284dff6bbb4a2187cdb3a5466293465f299f817af72cc7e2cdea57b5e8b0
