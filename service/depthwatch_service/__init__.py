"""The depthwatch service: HTTP and WebSocket API, worker, command line and client."""
