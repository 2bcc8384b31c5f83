"""Pathways shows how a vision-language model gets from an image to its answer."""

import os

__version__ = "0.1.0"

# torch then asks for huge pages. With small ones, page faults on fresh tensors cost a tenth of a CPU's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
