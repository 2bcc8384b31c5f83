"""A black picture in the real one's place: what does the question alone give away?"""

from collections.abc import Iterator
from dataclasses import replace

from pathways.data.examples import Example
from pathways.data.pictures import Blank
from pathways.engine.edits import Variant
from pathways.experiments.experiment import Context, Trial
from pathways.experiments.scores import AccuracyExperiment


class NoImage(AccuracyExperiment):
    layer_use = "none"
    needs_answers = False

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        query = context.protocol.query(item)
        black = replace(query, picture=Blank("black", item.picture.size))
        yield Trial("no_image", None, context.ask(item, Variant(query)), context.ask(item, Variant(black)))
