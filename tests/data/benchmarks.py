"""Small made-up files in the formats of the yes/no benchmarks."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests.data.support import photo_bytes

OBJECTS = {"a cat": "yes", "an oven": "no", "a hot dog": "yes", "a bus": "no", "a tie": "yes", "a cup": "no"}


def pope_lines(photos):
    questions = [(photo, *item) for photo in range(photos) for item in OBJECTS.items()]
    records = [
        {"question_id": number, "image": f"{photo}.jpg", "text": f"Is there {name} in the image?", "label": label}
        for number, (photo, name, label) in enumerate(questions, start=1)
    ]
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def amber_files():
    """The annotations and the queries."""
    questions = [
        (1, "Is there a dog in this image?", "discriminative-hallucination", "no"),
        (1, "Is the sky sunny in this image?", "discriminative-attribute-state", "yes"),
        (2, "Is there direct contact between the cat and mat?", "relation", "no"),
    ]
    annotations = [
        {"id": 2, "type": "generative", "truth": ["cat", "mat", "cat"], "hallu": ["bowl"]},
        {"id": 1, "type": "generative", "truth": ["sky", "sun"], "hallu": ["dog", "sun"]},
        *({"id": 10 + n, "type": kind, "truth": truth} for n, (_, _, kind, truth) in enumerate(questions)),
    ]
    queries = [{"id": 10 + n, "image": f"AMBER_{q[0]}.jpg", "query": q[1]} for n, q in enumerate(questions)]
    return annotations, queries


def hallusion_records(*records):
    """Each is (category, figure, question id, question, answer), in the set ocr/0. VS has no figure 0."""
    return [
        {
            "category": category,
            "subcategory": "ocr",
            "visual_input": "1" if (shown := (category, figure) != ("VS", 0)) else "0",
            "set_id": "0",
            "figure_id": str(figure),
            "question_id": str(question_id),
            "question": question,
            "gt_answer": str(answer),
            "filename": f"./{category}/ocr/0_{figure}.png" if shown else None,
        }
        for category, figure, question_id, question, answer in records
    ]


def naturalbench_row(index, **changes):
    return {
        "Index": index,
        "Image_0": {"bytes": photo_bytes(2 * index), "path": None},
        "Image_1": {"bytes": photo_bytes(2 * index + 1, size=(9, 20)), "path": None},
        "Question_0": f"First {index}?",
        "Image_0_Question_0": "Yes",
        "Image_1_Question_0": "No",
        "Question_1": f"Second {index}?",
        "Image_0_Question_1": "No",
        "Image_1_Question_1": "Yes",
        "Question_Type": "yes_no",
        "Source": "DOCCI" if index % 2 else "Flickr",
    } | changes


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer, row_group_size=3)
    return buffer.getvalue()
