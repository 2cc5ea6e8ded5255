# perdure build book.yaml
workflow:
  id: book
  requires: [pandoc]

build:
  output_dir: dist
  targets: {web: web.html, ebook: ebook.epub, figures: figures.json}
  hygiene: {secrets: block, terms: [Project Falcon], metadata: {deny: [exif]}}

nodes:
  - id: manuscript
    provider: shell.run
    tools: [pandoc]
    sources: {title: title.yaml, chapters: chapters}
    artifacts: {ast: {path: book.json, fidelity: lossless}}
    parameters:
      script: pandoc --metadata-file "$IN_TITLE" "$IN_CHAPTERS"/*.md --to json -o "$OUT_AST"

  - id: web
    provider: shell.run
    tools: [pandoc]
    sources: {style: style.html}
    inputs: {ast: manuscript.ast}
    artifacts: {html: book.html}
    parameters:
      script: pandoc --from json "$IN_AST" --standalone --toc --include-in-header "$IN_STYLE" -o "$OUT_HTML"

  - id: ebook
    provider: shell.run
    tools: [pandoc]
    inputs: {ast: manuscript.ast}
    artifacts: {epub: book.epub}
    parameters:
      script: pandoc --from json "$IN_AST" --toc -o "$OUT_EPUB"

  - id: figures
    provider: python.call
    inputs: {ast: manuscript.ast}
    artifacts:
      json:
        path: figures.json
        validate:
          - schema: {required: [chapters, words], properties: {chapters: {minimum: 1}}}
    parameters: {function: "figures:count"}
