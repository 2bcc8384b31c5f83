# Each window of the restoration sweep switched off, the best one among them.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      dataset: pope
      layers: 0,4,8,12,16,20,24,28
      intervention.window: 4
