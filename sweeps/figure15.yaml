# Figure 15: restoration by layer on InternVL3.5.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      model: internvl
