"""The options that the Kafka commands share. Unset ones come from the environment or the file."""

from streamsim_connectors.cli.option_groups import option

CONFIG = option("--config", "FILE", "A rules file whose [kafka] table has the settings.")
BOOTSTRAP = option("--bootstrap", "HOST:PORT", "Brokers to contact. Default: localhost:9092.")
GROUP = option("--group", "NAME", "The workers' group. Default: streamsim.")
INPUT = option("--input", "TOPIC", "The topic of points.")
OUTPUT = option("--output", "TOPIC", "The topic of events. Default: GROUP-events.")
CONTROL = option("--control", "TOPIC", "The topic of rule changes. Default: GROUP-control.")
