"""Find every premature beat in five minutes of ECG. See docs/tutorials/find-a-shape.md."""

import numpy as np
from matplotlib import pyplot

import streamsim as ss

times, ecg = np.loadtxt("examples/data/ecg.csv", delimiter=",", skiprows=1).T
beat = ecg[5658:5730]
monitor = ss.Monitor([ss.MatchRule("pvc", beat, min_correlation=0.95)])

events = []
for time, value in zip(times, ecg, strict=True):
    events += monitor.update("bed-7", value, time)
events += monitor.flush()
print(f"{len(events)} beats. The second starts at {events[1].start_time} s.")

ss.plot.best_matches(ecg[:9000], beat, [event.start for event in events if event.end < 9000])
pyplot.show()
