"""Which model a role gets, and how large its window is taken to be."""

from flower_ls.config import names
from flower_ls.config.settings import Settings
from flower_ls.domain.options import Options
from flower_ls.domain.window import CAUTIOUS, Window, known_window, limit_in
from flower_ls.store.windows import LearnedWindows


def model_for(role: str, options: Options, settings: Settings) -> str | None:
    """None is the SDK's default."""
    return options.model or settings.role_models.get(role) or settings.model


def window_for(model: str | None, options: Options, settings: Settings) -> Window:
    if options.window:
        return Window(options.window, "the task's option")
    if settings.window:
        return Window(settings.window, names.WINDOW)
    name, learned = _real_name(model, settings), LearnedWindows(settings.state_home)
    if size := learned.get(settings.shown_url, name):
        return Window(size, f"learned from an overflow; see {learned.path}")
    if size := known_window(name):
        return Window(size, f"known for {model or 'the default model'}")
    return Window(CAUTIOUS, f"a cautious default, since {name} is not known")


def learn_window(overflow: str, model: str | None, settings: Settings) -> None:
    if size := limit_in(overflow):
        LearnedWindows(settings.state_home).learn(settings.shown_url, _real_name(model, settings), size)


def _real_name(model: str | None, settings: Settings) -> str:
    """What an alias stands for, where the settings say."""
    alias = names.MODEL_ALIASES.get(model or "opus")
    return (settings.agent_environ(model).get(alias) if alias else None) or model or "default"
