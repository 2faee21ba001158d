"""The `revwrap` command: its table of commands, what it prints and its exit status."""

import contextlib
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from revwrap import __version__
from revwrap.errors import InputError, RevwrapError

# Name, then where it is in revwrap.cli, then one line of help. A command returns a Result.
COMMANDS = [
    ("check", "runs:check", "Test whether a model misses dependence between an alignment's sites."),
    ("infer", "runs:infer", "Sample the posterior of the tree and model, until converged."),
    ("validate", "runs:validate", "Re-score a run's samples with the reference likelihood."),
    (
        "diagnose",
        "diagnostics:diagnose",
        "Judge whether RevBayes, MrBayes or BEAST runs converged.",
    ),
    ("compare", "diagnostics:compare", "Test whether two sets of runs sample the same posterior."),
    ("select", "selection:select", "Choose a substitution model, and write its RevBayes script."),
    ("search", "selection:search", "Search for the maximum-likelihood tree."),
    ("absolute-fit", "selection:absolute_fit", "Test whether a model fits at all."),
    ("bayes-factor", "selection:bayes_factor", "Compare models by their marginal likelihoods."),
    ("stats", "alignments:stats", "Compute the test statistics of an alignment."),
    ("loglik", "alignments:loglik", "Score an alignment on a tree, with fixed parameters."),
    ("simulate", "alignments:simulate", "Simulate independent and paired sites on a tree."),
    ("script", "scripts:script", "Write a RevBayes script to edit and run yourself."),
    ("run", "scripts:run", "Run your own Rev script several times at once, and diagnose it."),
    ("effective-length", "study:effective_length", "Say what an RNA alignment's sites are worth."),
    ("study", "study:study", "Run a grid of simulations, and report on it."),
    ("worth", "study:worth", "Estimate what a paired site is worth, from a study or a table."),
]

INTERRUPTED = 130

app = App(
    name="revwrap",
    help="Run, check and choose phylogenetic models with RevBayes or a native engine.",
    help_epilogue="Exit status: 0 done, 2 bad input, 3 done but not converged, 1 anything else.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
app.meta.suppress_keyboard_interrupt = False
for position, (name, target, summary) in enumerate(COMMANDS):
    app.command(f"revwrap.cli.{target}", name=name, help=summary, sort_key=position)


@app.meta.default
def _launch(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    as_json: Annotated[
        bool, Parameter(name="--json", help="Print one JSON object, and nothing else, on stdout.")
    ] = False,
    quiet: Annotated[bool, Parameter(help="Keep notices to warnings and errors.")] = False,
) -> int:
    with _notices(quiet), contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = app(tokens)
    if result is None:
        return 0
    print(result.to_json() if as_json else result, flush=True)
    return result.exit_status


def program() -> int:
    """The process's entry point."""
    # Libraries make a great many lasting objects. Searching them for cycles, at import and again
    # at exit, is a sixth of a short command's time.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. REVWRAP_DEBUG=1 shows tracebacks."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    # Our matrices are tiny, and idle BLAS threads would take cores from the runs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwind on SIGTERM as on Ctrl-C, so that child processes are stopped.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return app.meta(tokens) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("REVWRAP_DEBUG") == "1":
            raise
        status, message = _explain(error)
        print(f"revwrap: {message}", file=sys.stderr)
        if "--json" in tokens:
            print(json.dumps({"error": message, "status": status}))
        return status
    finally:
        signal.signal(signal.SIGTERM, previous)


def _explain(error: BaseException) -> tuple[int, str]:
    match error:
        case KeyboardInterrupt():
            return INTERRUPTED, "Interrupted. Repeating the command continues a run."
        case CycloptsError():
            return 2, f"{error} See --help."
        case InputError():
            return 2, str(error)
        case RevwrapError():
            return 1, str(error)
        case OSError(strerror=str(cause)):
            place = f": {error.filename}" if error.filename else ""
            return 1, f"{cause}{place}. Put that right and repeat the command."
        case MemoryError():
            return 1, "Out of memory. Use fewer --runs or --sites, or a larger machine."
    return 1, f"A fault in revwrap: {error!r}. Set REVWRAP_DEBUG=1 to see where."


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # A progress bar swaps sys.stderr for a stream that prints above the bar.
        print(prefix + record.getMessage(), file=sys.stderr)


@contextlib.contextmanager
def _notices(quiet: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("revwrap"), _Notices()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
