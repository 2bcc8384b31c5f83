# Figure 16: restoration by layer on LLaVA-1.5.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      model: llava
