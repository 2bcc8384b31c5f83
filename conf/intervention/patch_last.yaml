defaults: [patch, _self_]

name: patch_last
groups: [last]
