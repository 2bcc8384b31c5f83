# Layer 0 turned down, not off.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      layers: 0
      intervention.scale: 0.0,0.25,0.5,0.75
