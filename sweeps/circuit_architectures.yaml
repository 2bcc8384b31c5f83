# Layer 0 switched off in a model with the circuit and in two without, on all four yes/no benchmarks.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      model: chameleon,llava16,qwen25vl
      dataset: pope,amber,naturalbench,hallusionbench
      layers: 0
