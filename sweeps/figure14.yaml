# Figure 14: every task under both protocols.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      protocol: open,choices
