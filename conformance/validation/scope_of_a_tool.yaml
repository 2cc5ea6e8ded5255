requirements: [code.deployment.scope, connection.scope]
why: An agent's tool needs its scopes too.
needs: resolution
capability: wf.agent
workfile:
  steps: [{id: a, agent: {prompt: Look, model: small, tools: [desk.ticket]}}]
connections:
  main: {connector: desk, granted_scopes: [], parameters: {site: acme}}
expect: [deployment.scope]
