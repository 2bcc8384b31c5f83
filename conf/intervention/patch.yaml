_target_: pathways.experiments.patch.PatchEachLayer
name: patch
groups: [image, text, last]
