# Table 4: attention knockouts.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      intervention: knockout
