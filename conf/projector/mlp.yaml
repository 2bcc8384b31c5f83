# The paper's control: Linear, GELU, Linear, as wide as the decoder.
defaults: [vq, _self_]

name: mlp
