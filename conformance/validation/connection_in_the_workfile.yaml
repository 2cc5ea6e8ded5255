requirements: [connection.declared, connection.parameter, connection.http]
why: The file declares a connection, whose URL and token are in variables.
workfile:
  connections:
    api: {connector: http, parameters: {base_url: {env: API_URL}}, credentials: {token: API_TOKEN}}
  steps: [{id: a, action: http.get, connection: api, with: {url: /orders}}]
expect: []
expect_results: {deployment: supported}
