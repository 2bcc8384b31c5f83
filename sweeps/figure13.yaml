# Figure 13: the top token under patching, with the choices in the prompt.
defaults: [figure12, _self_]

hydra:
  sweeper:
    params:
      protocol: choices
