# For a model that quantizes its images: Linear, GELU, Linear in place of its codes.
defaults: [vq, _self_]

name: reverse
