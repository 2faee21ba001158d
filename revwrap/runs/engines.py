"""Which engine runs."""

import logging

from revwrap.engine import Engine
from revwrap.settings import EngineSettings

log = logging.getLogger(__name__)


def choose_engine(settings: EngineSettings) -> Engine:
    """An engine asked for by name is never swapped for the other."""
    if settings.engine != "native":
        from revwrap.revbayes.engine import RevBayesEngine
        from revwrap.revbayes.program import find_rb

        if settings.engine == "revbayes" or find_rb(settings.rb):
            engine = RevBayesEngine(settings.rb)
            log.info("Engine: RevBayes %s.", engine.version)
            return engine
    from revwrap.native.engine import NativeEngine

    log.info("Engine: native%s.", " (RevBayes was not found)" * (settings.engine == "auto"))
    return NativeEngine()
