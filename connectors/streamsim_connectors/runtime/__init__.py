"""What the connectors share: sources, sinks, the watch loop, logs, metrics and HTTP."""
