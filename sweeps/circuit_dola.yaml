# The paper's DoLA, tuned over its 20 settings.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      intervention: dola_published
      layers: all
      intervention.alpha: "[0.1,0.3,0.5,1]"
      intervention.block: "[0,4,8,16,24]"
