_target_: pathways.experiments.baseline.Baseline
name: baseline
