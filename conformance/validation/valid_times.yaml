requirements: [validation.type.conversion]
why: Strings stand for timestamps and durations.
workfile:
  inputs: {due: timestamp, grace: {type: duration, default: 2h}, text: string}
  steps:
    - {id: late, set: "{{ run.started_at - inputs.due > inputs.grace * 2 }}"}
    - {id: early, set: "{{ inputs.due < '2026-01-01T00:00:00Z' and inputs.grace / '1h' > 1.5 }}"}
    - {id: nap, wait: "{{ inputs.text }}", timeout: "{{ inputs.text }}"}
expect: []
