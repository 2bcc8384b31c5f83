# The same comparison on captions, with the partial doses.
defaults: [config, _self_]

sweeps: [circuit_switch_off, circuit_vcd, circuit_dola, circuit_vti, circuit_doses]

hydra:
  sweeper:
    params:
      task: captioning
      dataset: chair
