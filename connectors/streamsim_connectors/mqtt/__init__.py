"""Points from an MQTT broker."""
