# Table 9: the top tokens of Shapes Localization under corrupted patching.
defaults: [table8, _self_]

hydra:
  sweeper:
    params:
      dataset: shapes_localization
