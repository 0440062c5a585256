"""Find losses in two months of hourly flow through a water pipe, with two detectors.

The series comes with river, and was donated by Tecnojest s.r.l. Two of its three losses fall in the
first 256 hours, while NoveltyDetector is warming up. It finds the third, and a peak of flow before
that. A short raw matrix profile starts sooner and finds the first, but takes the later ones for
repeats.
"""

from river import datasets

from streamsim.river import MatrixProfileDetector, NoveltyDetector

for detector in (NoveltyDetector(), MatrixProfileDetector(window=6, normalize=False, q=0.98)):
    print(detector)
    last_alert = None
    for x, flow in datasets.WaterFlow():
        point = {"flow": flow}
        score = detector.score_one(point)
        if detector.classify(score):
            if last_alert is None or (x["Time"] - last_alert).days >= 1:
                print(f"  {x['Time']:%Y-%m-%d %H:%M}  {flow:6.1f} l/s  score {score:.1f}")
            last_alert = x["Time"]
        detector.learn_one(point)
