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
