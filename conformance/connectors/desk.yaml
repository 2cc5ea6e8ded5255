connector: desk
version: 2.3.1
description: Scopes, a connection, a region and a trigger.
errors: [desk.*]
scopes: [tickets.read, tickets.write]
connection:
  parameters: {site: string, locale: {type: string, default: en}}
  credentials: [token]
actions:
  ticket:
    effect: read
    scopes: [tickets.read]
    arguments: {id: string}
    result: {fields: {id: string, custom: {fields: {team: string}, region: custom}}}
    sample: fixtures/desk-ticket.yaml
  update:
    effect: write
    idempotency: inherent
    scopes: [tickets.read, tickets.write]
    arguments: {id: string, custom: {fields: {team: string}, region: custom}}
    result: {fields: {id: string}}
triggers:
  opened:
    binding: ticket
    settings: {queue: string}
    payload: {fields: {id: string}}
    sample: fixtures/desk-opened.yaml
