"""The HTTP and WebSocket API. `app.create_app` puts it together."""
