why: The files of file_set_unicode, given in another order, have the same digest.
requirements: [digest.file_set, canonical.key_order]
kind: file_set
files:
  "｡.txt": stop
  "😀.txt": astral
  z.txt: z
digest: sha256:4b70284dff6bbb4a2187cdb3a5466293465f299f817af72cc7e2cdea57b5e8b0
