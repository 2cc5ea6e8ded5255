requirements: [code.document.structure, catalog.constraint]
why: A constraint is a word.
needs: resolution
workfile: {uses: {desk: {version: latest}}, steps: []}
expect: [document.structure]
