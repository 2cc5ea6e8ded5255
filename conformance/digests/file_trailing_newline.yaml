why: A trailing newline is content.
requirements: [digest.file]
kind: file
file: "abc\n"
digest: sha256:edeaaff3f1774ad2888673770c6d64097e391bc362d7d6fb34982ddf0efd18cb
