requirements: [code.dependency.invalid, compatibility.manifest]
why: A package has lost a filter.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
previous_manifests: [{filter_package: units, version: 1.1.0, filters: {twice: {expression: value * 2}}}]
expect: [dependency.invalid]
