"""The JSON API. One table gives both its routes and its OpenAPI description."""
