requirements: [validation.name.error, validation.null.handler, validation.type.join]
why: Handlers that give a result or always fail leave no null.
workfile:
  steps:
    - id: pay
      action: shop.tag
      with: {label: x}
      catch:
        - {codes: [shop.locked], result: {id: "none: {{ error.message }}"}}
        - {codes: [flow.*], steps: [{id: give_up, fail: "{{ error.step }}: {{ error.code }}"}]}
    - id: n
      set: "{{ 1 / 0 }}"
      catch: [{codes: [fault.division], result: 0}]
  outputs: {told: "{{ pay.id }} {{ n + 1 }}"}
expect: []
