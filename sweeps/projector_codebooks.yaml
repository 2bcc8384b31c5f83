# The paper's four sizes of codebook.
defaults: [projector_swap, _self_]

hydra:
  sweeper:
    params:
      projector: none,vq
      projector.codebook_size: 1024,4096,16384,65536
