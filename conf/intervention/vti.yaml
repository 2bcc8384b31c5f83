_target_: pathways.experiments.vti.Vti
name: vti
# Give lists of strengths to tune them.
strength: 0.09
vision_strength: 0.09 # 0 leaves the vision encoder alone
examples: 70 # held-out pictures to fit the directions on
copies: 50 # masked copies of each
replies: 20 # questions that also get a short reply, for the sanity check
