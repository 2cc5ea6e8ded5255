why: Without `as`, a trigger has the name that its manifest gives it.
requirements: [trigger.default_name, trigger.binding, type.open_result]
capability: wf.trigger
requires_profiles: []
manifests:
  - {connector: shop, version: 1.0.0, triggers: {ordered: {binding: order, payload: {fields: {id: string}}}}}
workfile:
  triggers: [{on: shop.ordered}]
  steps:
    - {id: a, set: "{{ trigger }}"}
trigger: {binding: order, payload: {id: A1, more: 1}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: {name: order, order: {id: A1, more: 1}}}
