# Table 14: attention knockouts on InternVL3.5, by dataset.
defaults: [table12, _self_]

hydra:
  sweeper:
    params:
      model: internvl
