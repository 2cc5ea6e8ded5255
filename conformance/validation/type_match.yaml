requirements: [code.type.mismatch]
why: A match disagrees with its event's schema.
needs: resolution
capability: wf.wait_for
workfile:
  steps: [{id: a, wait_for: {event: paid, schema: {fields: {order: string, n: int}}, match: {ordr: A1, n: x}}}]
expect: [type.mismatch]
x-errors: 2
