# Table 13: attention knockouts on LLaVA-1.5, by dataset.
defaults: [table12, _self_]

hydra:
  sweeper:
    params:
      model: llava
