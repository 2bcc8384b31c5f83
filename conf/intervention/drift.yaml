_target_: pathways.experiments.drift.Drift
name: drift
sigma: null # of the noise; without one, it is calibrated to a cosine of 0.5
