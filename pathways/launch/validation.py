"""From composed YAML to typed settings, with one helpful line for each mistake."""

import difflib
import json
import pkgutil
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from pathways.config import Config
from pathways.data.examples import Source
from pathways.errors import PathwaysError
from pathways.experiments.experiment import Experiment
from pathways.projectors.settings import ProjectorSettings
from pathways.settings import Settings

Typed = TypeVar("Typed", bound=Settings)

TARGETED: dict[str, type[Settings]] = {"dataset": Source, "intervention": Experiment}
"""The groups whose members each have settings of their own, in the class that `_target_` names."""


def typed_config(node: Mapping[str, Any]) -> Config:
    parts = dict(node)
    for key, field in Config.model_fields.items():
        if key in TARGETED:
            parts[key] = typed_member(TARGETED[key], node.get(key), key)
        elif isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            parts[key] = typed(field.annotation, node.get(key), key)
    if projector := node.get("projector"):
        if "name" not in projector:
            raise PathwaysError(f"projector.{next(iter(projector))} needs a projector, such as projector=vq.")
        parts["projector"] = typed(ProjectorSettings, projector, "projector")
    try:
        return Config.model_validate(parts)
    except ValidationError as error:
        raise _explained(error, Config, "") from None


def typed_member(base: type[Typed], node: Any, key: str) -> Typed:
    kind = target(base, node, key)
    return typed(kind, {name: value for name, value in node.items() if name != "_target_"}, key)


def typed(kind: type[Typed], node: Any, key: str) -> Typed:
    try:
        return kind.model_validate_json(json.dumps(node))  # as JSON, so that lists pass for tuples and text for paths
    except ValidationError as error:
        raise _explained(error, kind, key) from None


def target(base: type[Typed], node: Any, key: str) -> type[Typed]:
    if not isinstance(node, dict):
        raise PathwaysError(f"{key} must be a member of its config group.")
    try:
        kind = pkgutil.resolve_name(":".join(re.split(r"[.:](?=\w+$)", node["_target_"])))  # a dot hides import errors
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise PathwaysError(f"{key}._target_ must name a class that can be imported: {error}.") from None
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise PathwaysError(f"{key}._target_: {node['_target_']} is not a subclass of {base.__name__}.")
    return kind


def _explained(error: ValidationError, kind: type[Settings], key: str) -> PathwaysError:
    lines = []
    for problem in error.errors():
        name = ".".join(filter(None, [key, *map(str, problem["loc"][:1])]))
        if problem["type"] == "extra_forbidden":
            lines.append(f"There is no setting {name}. {_valid(str(problem['loc'][0]), kind.model_fields)}")
        elif problem["type"] == "missing":
            lines.append(f"{name} is not set.")
        elif not (problem["type"] == "too_short" and problem["input"]):  # only short because its members were refused
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            reason = reason.replace("a valid array", "a list, written like [a,b]")
            lines.append(f"{name} cannot be {json.dumps(problem['input'], default=str)}: {reason}.")
    return PathwaysError("\n".join(lines))


def _valid(wrong: str, keys: Iterable[str]) -> str:
    guess = "".join(f"Did you mean {near}? " for near in difflib.get_close_matches(wrong, list(keys), n=1))
    return f"{guess}Valid keys: {', '.join(keys)}."
