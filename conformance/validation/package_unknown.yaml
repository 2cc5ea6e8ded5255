requirements: [code.dependency.no_owner, catalog.no_owner]
why: A connector's namespace has no owner as a filter package.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | lab.look }}"}]
expect: [dependency.no_owner]
