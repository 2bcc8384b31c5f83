_target_: pathways.experiments.logit_lens.LogitLens
name: logit_lens
