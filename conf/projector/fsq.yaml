# Linear, each coordinate rounded to one of a few levels, Linear.
defaults: [vq, _self_]

name: fsq
