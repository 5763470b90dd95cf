"""A scene is a public function of these modules. It takes the Stage, sets up its own state and photographs it."""

import inspect

from tests.e2e.screenshots.scenes import admin, away, cards, chat, day, first_run, models, pages

SCENES = {
    f"{module.__name__.rpartition('.')[2]}.{name}": function
    for module in (away, chat, cards, day, pages, admin, first_run, models)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}
