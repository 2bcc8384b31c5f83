# The text's curve, with the direct route and without it.
defaults: [patch, _self_]

name: fallback
groups: [text]
without: [image_to_last]
