requirements: [code.deployment.connection, connection.http]
why: Credentials need a base_url to go to.
needs: resolution
workfile:
  connections:
    api: {connector: http, credentials: {token: API_TOKEN}}
  steps: [{id: a, action: http.get, connection: api, with: {url: "https://shop.example/orders"}}]
expect: [deployment.connection]
