"""A format, in one file: StatsD gauges, such as `boiler.temp:81.5|g`."""

import re

import streamsim as ss
from streamsim.formats import Codec, Reading, register_format

GAUGE = re.compile(r"^([\w.]+):(\d+\.?\d*)\|g$", re.MULTILINE)


class StatsD(Codec):
    def decode(self, record):
        text = record.value.decode(errors="replace").strip()
        gauges = GAUGE.findall(text)
        if len(gauges) != len(text.splitlines()):
            raise ss.InputError("expected lines such as boiler.temp:81.5|g")
        return [Reading(series, value=float(value)) for series, value in gauges]


register_format("statsd", StatsD)
