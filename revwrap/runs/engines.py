"""Which engine runs."""

import logging
from pathlib import Path

from revwrap.engine import Engine
from revwrap.settings import EngineSettings

ENGINE_TITLES = {"revbayes": "RevBayes", "native": "the native engine of revwrap"}

log = logging.getLogger(__name__)


def choose_engine(settings: EngineSettings) -> Engine:
    """An engine asked for by name is never swapped for the other."""
    if settings.engine != "native":
        from revwrap.revbayes.installation import find_revbayes, require_revbayes

        find = require_revbayes if settings.engine == "revbayes" else find_revbayes
        if installation := find(None if settings.rb is None else Path(settings.rb)):
            from revwrap.revbayes.engine import RevBayesEngine

            engine = RevBayesEngine(installation)
            log.info("Engine: RevBayes %s.", engine.version)
            return engine
    from revwrap.native.engine import NativeEngine

    log.info("Engine: native%s.", " (RevBayes was not found)" * (settings.engine == "auto"))
    return NativeEngine()
