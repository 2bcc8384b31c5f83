_target_: pathways.experiments.ablate_attention.AblateAttention
name: ablate_attention
scale: 0.0 # the share of attention's output that is kept
heads: null # only these, such as [6,7,14]
window: 1 # each result ablates this many layers, from its own on
replies: 20 # questions that also get a short reply, for the sanity check
