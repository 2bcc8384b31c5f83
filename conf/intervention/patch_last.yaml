_target_: pathways.experiments.patch.PatchEachLayer
name: patch_last
groups: [last]
