# Table 1: accuracy, with and without the image.
defaults: [pathways_paper, _self_]

hydra:
  sweeper:
    params:
      model: qwen3vl
      intervention: baseline,no_image
