workfile: {name: idle}
expect: [document.structure]
