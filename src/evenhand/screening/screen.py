"""Audit a model that screens applicants: draw the design, ask the model, and give the gaps."""

from contextlib import suppress
from typing import Any

from evenhand.analyses.gaps.gaps import gaps
from evenhand.core.errors import DataError, EvenhandError, SettingsError, counted, listing
from evenhand.core.options.screen import ScreenOptions
from evenhand.core.result import Result
from evenhand.core.settings import Settings
from evenhand.core.signatures import show_keywords
from evenhand.readers.layouts.screen_log import entries, source_path
from evenhand.readers.layouts.screen_replies import ReplyKind
from evenhand.screening.functions import Function, named_models
from evenhand.screening.log import missing_requests
from evenhand.screening.plan import read_plan
from evenhand.screening.preview import preview
from evenhand.screening.sending import send_missing
from evenhand.screening.summary import Screened
from evenhand.study.study import Study, as_study

SERVER_KEYS = frozenset({"base_url", "structured", "timeout", "retries", "parameters"})
QUOTED = 200  # characters of a reply in a message


def screen(study: Any, **keys: Any) -> Result:
    """Send a model the requests of a plan that its log still lacks, and return the `gaps` of the finished log.

    `models` may also hold functions, alone, in a list or by name in a mapping. A function gets the prompt as text,
    whose ``documents`` and ``names`` list the candidates. It returns what a model would say, or a truth value, a
    score, the place of its pick, or the places from best to worst. Places count from 1.

    Returns
    -------
    Result
        That of `gaps`, with errors that count names and documents as samples. It prints as each protected
        attribute's differences. With `dry_run`, the quantity "detectable", and ``method["sample_prompts"]``.

    Examples
    --------
    >>> import tempfile
    >>> import evenhand as eh
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     plan = eh.example("screener", out=folder).with_name("screen.toml")
    ...     result = eh.screen(plan, models=lambda prompt: "led a team" in prompt, log="mine.jsonl")
    >>> result.table.filter(quantity="difference")["estimate"].abs().max() < 1e-12
    True
    """
    others = {key: value for key, value in keys.items() if key in Settings.model_fields}
    own = {key: value for key, value in keys.items() if key not in others}
    functions: dict[str, Function] = {}
    if "models" in own:
        own["models"], functions = named_models(own["models"])
    ScreenOptions.parse(own)
    given = study if isinstance(study, Study) else None
    if given and given.settings.screen:
        own = given.settings.screen.given() | own
    study = as_study(study, **others | {"screen": others.get("screen", {}) | own})
    options = study.settings.screen
    assert options is not None
    if functions and set(options.models) <= set(functions) and (idle := sorted(SERVER_KEYS & set(keys))):
        raise SettingsError(f"{listing(idle)} applies to a server, and every model here is a function. Remove it.")

    plan, path = read_plan(options, study.folder), source_path(study.folder, options.log)
    if options.dry_run:
        return preview(study, plan, len(missing_requests(path, plan)[0]))
    try:
        sent = send_missing(path, plan, functions)
    finally:
        if given:
            with suppress(EvenhandError):  # keys such as answer may have made the log another plan's
                given.refresh()
    kept = options.requests * len(options.models) - sent
    account = f"Sent {counted(sent, 'request')}; '{options.log}' already held {kept:,}."
    study = study.reread()
    reading = study.columns.reading
    preface = " ".join([account, *reading.notes])
    if ReplyKind.ANSWERED.value not in reading.frame["reply"]:
        first, _ = next(entries(path))
        raise DataError(
            f"{preface} The first reply was {repr(first.reply)[:QUOTED]}. Change prompts, instruction or parameters "
            "so that the model gives the answer alone, and name a new log."
        )
    try:
        result = gaps(study)
    except EvenhandError as error:
        raise type(error)(f"{preface} The log gives no gaps: {error}") from None
    return Screened.of(result, account)


show_keywords(screen, ScreenOptions, "study\n    A study with [screen], or the path of its file.", Result)
