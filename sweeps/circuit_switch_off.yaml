# Layer 0 and layer 1 switched off. The other treatments build on this file.
# Chameleon stands in for the paper's VILA-U. All score the pictures that tuning does not see, so they can be compared.
defaults: [config, _self_]

hydra:
  sweeper:
    params:
      model: chameleon
      task: presence
      dataset: pope,amber
      split: scoring
      intervention: ablate_attention
      layers: 0,1
