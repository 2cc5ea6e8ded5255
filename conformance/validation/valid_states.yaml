requirements: [validation.type.state, validation.narrowing.happened]
why: A machine whose accepts rules out null for its into.
validator_claims: {profiles: [stateful-workflow]}
workfile:
  inputs: {order: string}
  state: {reminders: 0, by: null, notes: []}
  initial: opened
  states:
    opened: {to: waiting}
    waiting:
      steps: [{id: ask, action: shop.tag, with: {label: "reminder {{ state.reminders }}"}}]
      on:
        approve:
          event: order.approved
          schema: {fields: {order: string, by: {type: string, nullable: true}}}
          match: {order: "{{ inputs.order }}"}
          accepts: "{{ event.by != null }}"
          into: {by: "{{ event.by | upper }}", notes: "{{ state.notes + [ask.id] }}"}
          to: done
      after: {delay: 1d, into: {reminders: "{{ state.reminders + 1 }}"}, to: waiting}
    done:
      final: true
      steps: [{id: told, set: "approved by {{ state.by }}"}]
  outputs: {told: "{{ told }}, after {{ state.reminders }}"}
expect: []
