# The paper's VCD, tuned over its 16 settings.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      intervention: vcd_published
      layers: all
      intervention.alpha: "[0.5,1,1.5,2]"
      intervention.noise: "[10,20,40,80]"
