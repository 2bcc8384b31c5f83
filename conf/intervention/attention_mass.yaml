_target_: pathways.experiments.attention_mass.AttentionMass
name: attention_mass
