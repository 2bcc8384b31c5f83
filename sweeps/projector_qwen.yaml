# Qwen-VQ: a quantizer on a backbone with little attention on the image at layer 0.
defaults: [projector_swap, _self_]

hydra:
  sweeper:
    params:
      model: qwen25vl
      projector: none,vq
      projector.prompt: "'Describe the image briefly.'"
