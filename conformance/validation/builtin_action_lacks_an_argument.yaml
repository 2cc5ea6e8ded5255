requirements: [code.action.arguments, builtin.actions]
why: file.write needs its content.
needs: resolution
workfile:
  steps: [{id: a, action: file.write, with: {path: a.txt}}]
expect: [action.arguments]
