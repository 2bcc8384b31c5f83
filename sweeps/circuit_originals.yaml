# VCD, DoLA and VTI as their own authors define them.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      intervention: vcd,dola,vti
      layers: all
      intervention.candidates: "[low,high]"
