requirements: [code.deployment.connection, connection.credential]
why: A credential is not the name of a variable.
needs: resolution
workfile:
  connections:
    api: {connector: http, parameters: {base_url: "https://shop.example"}, credentials: {token: open-sesame}}
  steps: [{id: a, action: http.get, connection: api, with: {url: /orders}}]
expect: [deployment.connection]
