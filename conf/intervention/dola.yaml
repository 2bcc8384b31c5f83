_target_: pathways.experiments.dola.Dola
name: dola
candidates: high # the even layers of the upper half, or low; [low,high] tunes on held-out pictures
replies: 20 # questions that also get a short reply, for the sanity check
