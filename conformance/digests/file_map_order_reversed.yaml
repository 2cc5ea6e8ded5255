why: The map of file_map_order_sorted, in another order, is another file.
requirements: [digest.file]
kind: file
file: "b: 2\na: 1\n"
digest: sha256:2ada5f19bba7d27d756007d4a5ac25e066e05cc4bea25e1618e12165beae48b6
