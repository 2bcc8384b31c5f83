_target_: pathways.experiments.restore.Restore
name: restore
sigma: null # of the noise; without one, it is calibrated to a cosine of 0.5
window: 4 # layers that are restored together
draws: 1 # of noise, per record
