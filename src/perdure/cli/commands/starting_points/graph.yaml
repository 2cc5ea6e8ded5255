# Nodes that pass files to each other. A second build runs only those that a change has reached.
workflow:
  id: words

build:
  output_dir: dist
  targets: {count: count.total}

nodes:
  # To read a file of yours, add `sources: {text: notes.txt}`, and find it at "$IN_TEXT".
  - id: split
    provider: shell.run
    artifacts: {list: words.txt}
    idempotent: true
    parameters:
      script: echo "one word after another" | tr " " "\n" > "$OUT_LIST"

  - id: count
    provider: shell.run
    inputs: {list: split.list}
    artifacts: {total: count.txt}
    idempotent: true
    parameters:
      script: grep -c . "$IN_LIST" > "$OUT_TOTAL"
