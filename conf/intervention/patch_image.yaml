_target_: pathways.experiments.patch.PatchEachLayer
name: patch_image
groups: [image]
