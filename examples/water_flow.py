"""Find losses in two months of flow through a water pipe. See docs/tutorials/dataframe.md.

The series comes with river, and was donated by Tecnojest s.r.l.
"""

import pandas as pd
from matplotlib import pyplot
from river import datasets

import streamsim as ss
from streamsim.river import NoveltyDetector

frame = pd.read_csv(datasets.WaterFlow().path, names=["time", "flow"], header=0)
frame["time"] = pd.to_datetime(frame["time"], utc=True)
frame = frame.set_index("time").resample("h").mean().interpolate()

[oddest] = ss.search.find_discords(frame["flow"], window=24, k=1, normalize=False)
print(f"From {frame.index[oddest.start]:%d %B}, it fell to {oddest.values.min():.0f} l/s.")

rule = ss.MatchRule("loss", oddest.values, min_correlation=0.8, min_scale=0.5)
monitor = ss.Monitor([rule])
losses = ss.to_frame(monitor.extend_frame(frame) + monitor.flush(), frame)
print(losses[["series", "start_time", "correlation"]].round({"correlation": 2}))

detector, alerts = NoveltyDetector(), []
for time, point in frame.to_dict("index").items():
    if detector.classify(detector.score_one(point)):
        alerts.append(time)
    detector.learn_one(point)
print(*dict.fromkeys(f"{time:%d %B}" for time in alerts), sep=", ")

_, axes = pyplot.subplots(figsize=(12, 3.2), layout="constrained", subplot_kw={"ylabel": "l/s"})
axes.plot(frame["flow"], color="gray")
axes.plot(frame.loc[alerts, "flow"], "r.")
for loss in losses.itertuples():
    axes.axvspan(loss.start_time, loss.end_time, alpha=0.25)
pyplot.show()
