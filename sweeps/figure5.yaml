# Figure 5: recognition under both protocols.
defaults: [figure9, _self_]

hydra:
  sweeper:
    params:
      protocol: open,choices
