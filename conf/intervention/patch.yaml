_target_: pathways.experiments.patch.PatchEachLayer
name: patch
groups: [image, text, last]
site: block # or the output of attention, of the mlp, or of each head
without: [] # routes, such as [image_to_last]: each gives the curves again under that knockout
controls: [] # other donors: same_answer, random
