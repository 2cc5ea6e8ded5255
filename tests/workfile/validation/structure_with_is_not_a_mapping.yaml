workfile:
  steps: [{id: a, action: shop.find, with: A1}]
expect: [document.structure]
