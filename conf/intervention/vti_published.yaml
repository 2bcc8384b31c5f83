_target_: pathways.experiments.vti.PublishedVti
name: vti_published
strength: 0.005 # give a list to tune it
examples: 200 # held-out questions to fit the directions on
replies: 20 # questions that also get a short reply, for the sanity check
