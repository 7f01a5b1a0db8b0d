// Starts the API reference. Swagger UI's validator is on another host, so it is off.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", deepLinking: true, validatorUrl: null });
