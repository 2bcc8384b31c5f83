_target_: pathways.experiments.baseline.BaselinePairs
name: baseline_pairs
