# The three gates, on the five published models that transformers has.
defaults: [config, _self_]

hydra:
  sweeper:
    params:
      model: chameleon,emu3,janus,llava16,qwen25vl
      task: presence
      dataset: probe
      intervention: gates
