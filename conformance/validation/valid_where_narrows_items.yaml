requirements: [validation.narrowing.where]
why: What where tested holds for the items that pass.
workfile:
  steps:
    - id: scan
      for_each:
        in: [A1, B2]
        steps: [{id: look, action: shop.find, with: {order: "{{ item }}"}, on_fail: continue}]
  outputs: {totals: "{{ scan.items | where(item.look != null) | each(item.look.total + 1) }}"}
expect: []
