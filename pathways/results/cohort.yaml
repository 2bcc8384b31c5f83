# Figures published with "Where Hallucinations Live: A Cross-Architecture Circuit in VQ-Tokenized Vision-Language
# Models" (EMNLP 2026). None was measured with Pathways. The quantizers follow the paper's descriptions.
# origin: natural, or induced if the authors trained it. early, late: peaks of the drift over layers 0-7 and from 12.
# mass: attention on the image. off_manifold: a fraction. null: not published.
VILA-U-7B:
  {origin: natural, regime: amplified, quantizer: codebook, early: 0.932, late: 0.724, mass: 17.5, off_manifold: 1.0}
Liquid-7B:
  {origin: natural, regime: unified, quantizer: codebook, early: 0.768, late: 0.819, mass: 19.19, off_manifold: 1.0}
Chameleon-7B:
  {origin: natural, regime: unified, quantizer: codebook, early: 0.635, late: 7.267, mass: 22.04, off_manifold: 1.0}
Anole-7B: # The drift was measured at four times the calibrated noise.
  {origin: natural, regime: unified, quantizer: codebook, early: 2.009, late: 34.149, mass: 111.2, off_manifold: 1.0}
Lumina-mGPT-7B:
  {origin: natural, regime: unified, quantizer: codebook, early: 2.807, late: 0.623, mass: 175.02, off_manifold: 1.0}
LLaVA-VQ K=1024:
  {origin: induced, regime: amplified, quantizer: codebook, early: 1.187, late: 1.125, mass: 25.81, off_manifold: 1.0}
LLaVA-VQ K=4096:
  {origin: induced, regime: amplified, quantizer: codebook, early: 1.14, late: 1.029, mass: 26.1, off_manifold: 1.0}
LLaVA-VQ K=16384:
  {origin: induced, regime: amplified, quantizer: codebook, early: 1.276, late: 1.117, mass: 26.02, off_manifold: 1.0}
LLaVA-VQ K=65536:
  {origin: induced, regime: amplified, quantizer: codebook, early: 1.228, late: 1.102, mass: 25.89, off_manifold: 1.0}
LLaVA-VQ-FSQ v1:
  {origin: induced, regime: amplified, quantizer: fsq, early: 0.449997, late: 0.466, mass: 27.0, off_manifold: null}
LLaVA-VQ-FSQ v2: # The drift was measured at a quarter of the calibrated noise.
  {origin: induced, regime: amplified, quantizer: fsq, early: 0.379, late: 0.51, mass: 26.91, off_manifold: null}
LLaVA-MLP (matched-compute control):
  {origin: induced, regime: continuous, quantizer: none, early: 0.206, late: 0.106, mass: 25.52, off_manifold: null}
UniTok:
  {origin: natural, regime: amplified, quantizer: codebook, early: 0.347, late: 0.493, mass: 18.23, off_manifold: 1.0}
Show-o-1.3B: # The published mass is that of layer 6 alone. Layers 0-7 sum to 32.6.
  {origin: natural, regime: unified, quantizer: codebook, early: 0.136, late: 0.147, mass: 5.838, off_manifold: 1.0}
SEED-LLaMA-8B: # The published mass is that of layer 0 alone. Layers 0-7 sum to 18.0.
  {origin: natural, regime: unified, quantizer: codebook, early: 0.278, late: 0.409, mass: 9.455, off_manifold: 0.863}
Emu3-Chat:
  {origin: natural, regime: unified, quantizer: codebook, early: 0.435, late: 0.215, mass: 48.44, off_manifold: 1.0}
Qwen-VQ (induced control):
  {origin: induced, regime: amplified, quantizer: codebook, early: 0.468, late: 0.687, mass: 6.07, off_manifold: 1.0}
Janus-Pro-7B:
  {origin: natural, regime: continuous, quantizer: none, early: 0.786, late: 0.876, mass: 13.57, off_manifold: null}
VILA-U-MLP (reverse-ablation control):
  {origin: induced, regime: continuous, quantizer: none, early: 0.672, late: 0.647, mass: 20.53, off_manifold: null}
LLaVA-1.6:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
Qwen2.5-VL-7B-Instruct:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
HaploOmni:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
LaVIT-7B:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
VILA-7B:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
GILL:
  {origin: natural, regime: continuous, quantizer: none, early: null, late: null, mass: null, off_manifold: null}
