# Layers 0 and 1 against their controls.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      layers: 0,1,2,4,8,16
