"""How much the fast executor takes on at once."""

from dataclasses import dataclass, replace

import psutil
import torch

from pathways.models.family import Family

MIB, GIB = 2**20, 2**30


@dataclass(frozen=True)
class Budget:
    rows: int
    """The most rows in one layer that memory allows. Larger plans are split, at the cost of some sharing."""
    packed_rows: int = 1024
    packed_pictures: int = 8
    """Examples are packed together until one of these is reached: enough to keep the device busy."""
    streams: int = 32
    """Replies are generated this many at a time, or as many as fit into `cache_bytes` of keys and values."""
    cache_bytes: int = GIB
    pixels_per_encoding: int = 0
    """Pictures of one shape are encoded together up to this many pixel values, and at least singly."""
    keys_per_call: int = 2048
    encoding_bytes: int = 64 * MIB
    """For encoded pictures that come again, such as the black image."""
    batches_ahead: int = 0
    """How many batches threads prepare while the device works. On a CPU they would only take its cores."""

    @classmethod
    def of(cls, model: Family) -> "Budget":
        config = model.decoder.config
        row_bytes = 4 * (3 * getattr(config, "intermediate_size", 4 * config.hidden_size) + 12 * config.hidden_size)
        gpus = {weight.device for weight in model.network.parameters() if weight.is_cuda}
        free = min((torch.cuda.mem_get_info(gpu)[0] for gpu in gpus), default=psutil.virtual_memory().available)
        # A power of two, so that a resumed run most likely cuts the same batches and rounds the same way.
        rows = 2 ** max((free // 2 // row_bytes).bit_length() - 1, 0)
        cache_bytes = int(0.7 * free) // GIB * GIB
        if not gpus:
            return cls(rows, cache_bytes=cache_bytes // 2)
        return cls(
            rows,
            packed_rows=min(rows // 2, 32768),
            packed_pictures=128,
            streams=128,
            cache_bytes=cache_bytes,
            pixels_per_encoding=16 * MIB,
            keys_per_call=32768,
            encoding_bytes=min(free // 16, GIB),
            batches_ahead=4,
        )

    def halved(self, failed_rows: int) -> "Budget":
        """After running out of memory on that many rows."""
        rows = max(min(self.rows, failed_rows) // 2, 1)
        return replace(
            self,
            rows=rows,
            packed_rows=min(self.packed_rows, rows),
            pixels_per_encoding=self.pixels_per_encoding // 2,
            keys_per_call=self.keys_per_call // 2,
        )
