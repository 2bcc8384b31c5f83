# Every result of the circuit paper that needs no training. projector_swap has the rest.
defaults: [config, _self_]

sweeps:
  - circuit_gates
  - circuit_restoration
  - circuit_ablation
  - circuit_architectures
  - circuit_doses
  - circuit_heads
  - circuit_window
  - circuit_yes_no
  - circuit_originals
  - circuit_captions
