# The paper's VTI.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      intervention: vti_published
      layers: all
