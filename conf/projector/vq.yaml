# Linear, the nearest of a codebook's vectors, Linear. The other projectors build on this file: see docs/projectors.md.
name: vq
path: null # a trained projector's folder, which then stands for all the keys below

codebook_size: 16384 # of vq
width: 32 # between the two Linear layers of vq and bottleneck
entropy: 0.0 # how much vq's loss rewards an even use of the codes
levels: [8, 8, 8, 5, 5, 5] # of fsq

captions: shapes # or llava_pretrain, coco, custom
captions_file: null # custom's table; the others have a usual place under data_dir
images_dir: null # what the file's image paths are relative to
examples: null # the size of the seeded sample: 256 of shapes, else 50000
prompt: null # a question that the caption answers in the chat template; without one, the caption follows the image

updates: 500 # of the optimizer
batch_size: null # examples per update, over all passes and processes: 4 of shapes, else 32
learning_rate: null # the paper's 2.0e-3, but 2.0e-4 on SmolVLM, whose projector reads 12 times as many features
warmup: 0.2 # the share of the updates in which the rate rises; it then falls along a cosine

# These two change speed and memory, and the weights only by rounding.
micro_batch: 8 # most examples per pass, and fewer above 2560 tokens; gradients accumulate over the passes
processes: 1 # each with its own copy of the model, and its share of the GPUs
