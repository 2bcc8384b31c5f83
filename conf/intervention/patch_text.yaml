_target_: pathways.experiments.patch.PatchEachLayer
name: patch_text
groups: [text]
