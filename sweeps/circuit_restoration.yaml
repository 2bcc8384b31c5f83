# The restoration sweep on all 500 paired records: noise for POPE, and the second photo for NaturalBench.
defaults: [circuit_gates, _self_]

hydra:
  sweeper:
    params:
      intervention: restore
