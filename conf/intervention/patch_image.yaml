defaults: [patch, _self_]

name: patch_image
groups: [image]
