"""`--receive`: takes the points that Prometheus, OpenTelemetry and others send over HTTP."""
