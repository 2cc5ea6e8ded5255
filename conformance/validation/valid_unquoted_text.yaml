requirements: [validation.type.unquoted]
why: Unquoted numbers and flags are text where a string is declared.
workfile: |
  inputs: {python: {type: string, default: 3.10}}
  steps:
    - {id: look, action: shop.find, with: {order: 99999999999999999999999}}
    - {id: mode, action: shell.run, with: {script: "true", env: {MODE: 0755, ON: NO}, argv: [3.10, true]}}
    - {id: pick, route: {on: "{{ inputs.python }}", cases: {3.10: []}, default: []}}
expect: []
