requirements: [code.document.structure]
why: An action's arguments are one string.
workfile:
  steps: [{id: a, action: shop.find, with: A1}]
expect: [document.structure]
