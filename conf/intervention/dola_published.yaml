_target_: pathways.experiments.dola.PublishedDola
name: dola_published
# Give lists to tune on held-out pictures.
alpha: null # 0.5 for questions, and 1 for captions
block: null # the middle one
replies: 20 # questions that also get a short reply, for the sanity check
