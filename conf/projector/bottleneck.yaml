# The matched control: vq's two Linear layers, with no quantizer between them.
defaults: [vq, _self_]

name: bottleneck
