_target_: pathways.experiments.gates.Gates
name: gates
sigma: null # of the noise; without one, it is calibrated to a cosine of 0.5
window: 4 # layers that the sweep restores together
draws: 1 # of noise, per record, in the sweep
early_until: 8 # the early layers are those before this one
late_from: 12
regime: null # without one, the model's: continuous, amplified or unified
