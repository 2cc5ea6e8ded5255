requirements: [validation.null.trigger, validation.null.route_on, validation.null.route_branch]
why: A route over a test, and one over the trigger's name, rule out null.
capability: wf.schedule
workfile:
  inputs: {n: {type: int, nullable: true}}
  triggers:
    - {on: time.schedule, as: nightly, with: {cron: "0 2 * * *"}}
  steps:
    - id: known
      route:
        on: "{{ inputs.n != null }}"
        cases:
          true: {result: "{{ inputs.n + 1 }}"}
          false: {result: 0}
    - id: cause
      route:
        on: "{{ trigger.name }}"
        cases: {nightly: [{id: told, set: "by {{ trigger.nightly }}"}]}
        default: []
  outputs: {n: "{{ known.result + 1 }}"}
expect: []
