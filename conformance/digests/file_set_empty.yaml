why: An empty set is the empty map.
requirements: [digest.file_set]
kind: file_set
files: {}
digest: sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
