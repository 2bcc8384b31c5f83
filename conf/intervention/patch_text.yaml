defaults: [patch, _self_]

name: patch_text
groups: [text]
