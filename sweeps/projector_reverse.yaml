# The other way: a continuous adapter in place of a model's codes. Chameleon stands in for the paper's VILA-U.
defaults: [projector_swap, _self_]

hydra:
  sweeper:
    params:
      model: chameleon
      projector: none,reverse
