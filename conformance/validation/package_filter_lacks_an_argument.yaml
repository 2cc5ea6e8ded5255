requirements: [code.expression.filter, package.use]
why: A packaged filter's required argument is left out.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.label }}"}]
expect: [expression.filter]
