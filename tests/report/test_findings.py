import pytest

from tests.report.constructed import first, only_section, row_of, write_cell

COLUMNS = ("Pathway used", "Direct pathway needed", "Text pathway needed", "Text sufficient")


def verdicts(output_dir):
    row = row_of(only_section(output_dir).tables["findings"], Protocol="open")
    return [row[column].value for column in COLUMNS]


def curves(text, image=1.0):
    """The text restores this much at layer 2 alone, and the image at every layer."""
    return lambda r: (r["condition"] == "image") * image + ((r["condition"] == "text") & (r["layer"] == 2)) * text


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ({"restoration": curves(0.9)}, "text-mediated"),
        ({"restoration": curves(0.35)}, "partly text-mediated"),
        ({"restoration": curves(0.35), "layers": [2]}, "at least partly text-mediated"),
        ({"restoration": curves(0.75), "n": 10}, "at least partly text-mediated"),
        ({"restoration": curves(0.0)}, "direct"),
        ({"restoration": curves(0.2)}, "undecided"),
        ({"restoration": curves(0.0, image=0.3)}, "undecided"),
        ({"restoration": curves(0.0), "layers": [0, 1]}, "undecided"),
        ({"restoration": curves(0.9), "layers": [2]}, "text-mediated"),
        ({"restoration": curves(1.0), "n": 9}, "undecided"),
        ({"restoration": curves(1.0), "n": 10}, "text-mediated"),
        ({"restoration": curves(0.0), "n": 14}, "undecided"),
        ({"restoration": curves(0.0), "n": 16}, "direct"),
        ({"restoration": curves(1.0), "eligible": first(5)}, "undecided"),
        ({"restoration": curves(1.0), "eligible": False}, "undecided"),
        ({"restoration": curves(1.0), "unit": lambda records: (records["order"] % 3).astype(str)}, "undecided"),
    ],
)
def test_pathway_used(tmp_path, arguments, verdict):
    write_cell(tmp_path, "patch", **arguments)
    assert verdicts(tmp_path) == [verdict, "not run", "not run", "not run"]


def test_direct_needs_evidence_about_the_image(tmp_path):
    write_cell(tmp_path, "patch_text")
    assert verdicts(tmp_path)[0] == "undecided"
    write_cell(tmp_path, "patch_image", restoration=1.0)
    assert verdicts(tmp_path)[0] == "direct"


@pytest.mark.parametrize(("restored", "verdict"), [(0.0, "direct"), (1.0, "text-mediated")])
def test_patching_all_layers_at_once_decides_alone(tmp_path, restored, verdict):
    write_cell(tmp_path, "patch_text_all_layers", restoration=restored, predicts_base=not restored)
    assert verdicts(tmp_path)[0] == verdict


def test_answers_that_follow_the_text_are_not_direct_however_little_is_restored(tmp_path):
    write_cell(tmp_path, "patch", restoration=curves(0.08))
    write_cell(tmp_path, "patch_text_all_layers", restoration=0.08, predicts_donor=True, predicts_base=False)
    assert verdicts(tmp_path)[0] == "text-mediated"


@pytest.mark.parametrize("follows_text", [True, False])
def test_following_proves_nothing_where_wrong_answers_count(tmp_path, follows_text):
    sides = {"predicts_donor": follows_text, "predicts_base": not follows_text}
    write_cell(tmp_path, "patch_text_all_layers", settings={"require_correct": False}, **sides)
    assert verdicts(tmp_path)[0] == "undecided"


def test_a_small_sample_does_not_hide_a_large_one(tmp_path):
    write_cell(tmp_path, "patch", restoration=curves(0.6))
    write_cell(tmp_path, "patch_text_all_layers", n=9, restoration=1.0)
    assert verdicts(tmp_path)[0] == "text-mediated"


def test_direct_needs_enough_image_patches_too(tmp_path):
    write_cell(tmp_path, "patch_text")
    write_cell(tmp_path, "patch_image", n=7, restoration=1.0)
    assert verdicts(tmp_path)[0] == "undecided"


def loses(route, count):
    return lambda records: -1.0 * ((records["condition"] == route) & (records["order"] < count))


@pytest.mark.parametrize(
    ("arguments", "direct", "text"),
    [
        ({}, "no", "no"),
        ({"correct_delta": loses("image_to_last", 100)}, "yes", "no"),
        ({"correct_delta": loses("image_to_text", 100)}, "no", "yes"),
        ({"correct_delta": loses("text_to_last", 100)}, "no", "yes"),
        ({"correct_delta": loses("text_to_last", 20)}, "no", "undecided"),
        ({"correct_delta": 0.5}, "no", "no"),
        ({"n": 40}, "undecided", "undecided"),
        ({"n": 4, "correct_delta": -1.0}, "undecided", "undecided"),
        ({"base_correct": first(110)}, "undecided", "undecided"),
        ({"layers": [0, 1], "correct_delta": -1.0}, "not run", "not run"),
    ],
)
def test_pathway_needed(tmp_path, arguments, direct, text):
    write_cell(tmp_path, "baseline")
    write_cell(tmp_path, "knockout", **arguments)
    assert verdicts(tmp_path) == ["not run", direct, text, "not run"]


def test_one_harmless_route_does_not_clear_the_text_pathway(tmp_path):
    write_cell(tmp_path, "knockout", "shapes_relations", "intervention.routes=[text_to_last]")
    assert verdicts(tmp_path)[1:3] == ["not run", "undecided"]


def test_a_model_that_needs_no_image_says_nothing_of_pathways(tmp_path):
    write_cell(tmp_path, "knockout")
    write_cell(tmp_path, "no_image", correct=True)
    assert verdicts(tmp_path)[1:3] == ["undecided", "undecided"]


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ({"correct": first(360), "correct_delta": 0.6}, "yes"),
        ({"correct": first(120), "correct_delta": 0.05}, "no"),
        ({"correct": first(280), "correct_delta": 0.5}, "undecided"),
        ({"correct": True, "correct_delta": 0.0}, "undecided"),
        ({"correct": False, "n": 6}, "undecided"),
        ({"correct": False, "eligible": False}, "undecided"),
        ({"correct": False, "settings": {"require_correct": False}}, "undecided"),
    ],
)
def test_text_sufficient(tmp_path, arguments, verdict):
    write_cell(tmp_path, "corrupt", **arguments)
    assert verdicts(tmp_path) == ["not run", "not run", "not run", verdict]


def test_a_finding_carries_its_own_evidence_and_caveats(tmp_path):
    write_cell(tmp_path, "patch", n=100, restoration=curves(0.9))
    write_cell(tmp_path, "knockout")
    [row] = only_section(tmp_path).tables["findings"].rows
    assert (row["Pathway used"].remark, row["Pathway used"].marks) == ("text at layer 2: 0.90 [0.87, 0.93]", "s")
    assert row["Direct pathway needed"].marks == ""
