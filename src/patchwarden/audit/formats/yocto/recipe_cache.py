"""What each recipe adds to a plan, remembered with every answer that the folder gave for it.

A plan is used again only if the folder still gives all those answers: the same files present
and absent, and the same content in each file that was read.
"""

import os
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.plan import ListedPatch, Series
from patchwarden.audit.records import Row
from patchwarden.findings import Note


class RecipePlan(Struct, frozen=True):
    """`places` are the folders that the recipe looks in; `applied`, the files that it applies.

    `unpacks` says that it has a source of its own to patch.
    """

    places: tuple[str, ...]
    applied: tuple[str, ...]
    series: Series | None = None
    unpacks: bool = False
    copied: tuple[str, ...] = ()
    """Its other local files that are diffs."""
    rows: tuple[Row, ...] = ()
    notes: tuple[Note, ...] = ()


class _Kept(Struct, frozen=True):
    appends: list[str]
    answers: dict[str, str]
    plan: RecipePlan


class RecipeCache(Struct):
    """Settings and classes are sought once for all recipes, so their answers are everyone's."""

    layers: list[str] = []
    settings: dict[str, str] = {}
    classes: dict[str, str] = {}
    recipes: dict[str, _Kept] = {}

    def copy(self) -> "RecipeCache":
        return RecipeCache(self.layers, self.settings, dict(self.classes), dict(self.recipes))

    def begin(
        self, folder: AuditedFolder, layers: list[str], recipes: dict[str, list[str]]
    ) -> None:
        """Forget whatever may have changed. All that was asked so far was for the settings."""
        settings = {question: folder.answer(question) for question in list(folder.asked)}
        if (layers, settings) != (self.layers, self.settings) or not folder.still_gives(
            self.classes
        ):
            self.layers, self.settings, self.classes, self.recipes = layers, settings, {}, {}
        self.recipes = {
            path: kept
            for path, kept in self.recipes.items()
            if recipes.get(path) == kept.appends and folder.still_gives(kept.answers)
        }

    def of(
        self, folder: AuditedFolder, path: str, appends: list[str], read: Callable[[], RecipePlan]
    ) -> RecipePlan:
        if kept := self.recipes.get(path):
            return _with_steps(kept.plan, lambda step: _with_data(folder, step))
        folder.asked.clear()
        plan = read()
        answers = {question: folder.answer(question) for question in list(folder.asked)}
        for question in [each for each in answers if each.endswith(".bbclass")]:
            self.classes[question] = answers.pop(question)
        self.recipes[path] = _Kept(appends, answers, _with_steps(plan, _without_data))
        return plan


def _with_steps(plan: RecipePlan, change: Callable[[ListedPatch], ListedPatch]) -> RecipePlan:
    if not (series := plan.series):
        return plan
    steps = (step if step.data is None else change(step) for step in series.steps)
    return replace(plan, series=replace(series, steps=tuple(steps)))


def _without_data(step: ListedPatch) -> ListedPatch:
    return replace(step, data=b"")


def _with_data(folder: AuditedFolder, step: ListedPatch) -> ListedPatch:
    return replace(step, data=folder.patch(os.path.normpath(os.path.join(folder.root, step.path))))
