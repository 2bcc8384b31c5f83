# Figure 4: restoration by layer on Qwen3-VL.
defaults: [pathways_paper, _self_]

hydra:
  sweeper:
    params:
      model: qwen3vl
      protocol: open
      intervention: patch
