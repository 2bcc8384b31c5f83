# Figure 12: the top token under patching, with open prompts.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: shapes_recognition,shapes_relations,shapes_localization
