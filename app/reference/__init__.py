"""The REST API, described: its OpenAPI document, and the page that is made from it."""
