"""Reading the folder that `run` wrote: the script's own logs, and its captured model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from revwrap.data.process import SampledModel
from revwrap.errors import InputError
from revwrap.revbayes.captured import Captured, capture_status
from revwrap.runs.any_process import rescore_models
from revwrap.runs.folder_record import find_record, read_record
from revwrap.runs.rescoring import Rescoring
from revwrap.workflows.logged_runs import script_logs

# Captured numbers are exact, but RevBayes's matrix exponentials are not.
_TOLERANCE = 5e-4
_RELATIVE_TOLERANCE = 1e-9


def is_script_folder(folder: Path) -> bool:
    record = find_record(folder)
    return record is not None and record["settings"].get("command") == "run"


def is_captured(folder: Path) -> bool:
    return all(capture_status(run) is None for run in run_folders(folder))


def run_folders(folder: Path) -> list[Path]:
    return [folder / f"run_{n + 1}" for n in range(read_record(folder)["settings"]["runs"])]


def has_logs(folder: Path) -> bool:
    return any(map(script_logs, run_folders(folder)))


def read_captured(folder: Path) -> Captured:
    captured = Captured.read(run_folders(folder))
    if not captured.data_sets:
        features = " and ".join(dict.fromkeys(captured.lacked.values()))
        raise InputError(f"The model in {folder} has a feature that revwrap lacks: {features}.")
    return captured


def rescore_captured(captured: Captured, samples: Sequence[SampledModel]) -> Rescoring:
    table = rescore_models(captured.data_sets, samples)
    largest = table["reference"].abs().replace(float("inf"), 0).max()
    return Rescoring(table, _TOLERANCE + _RELATIVE_TOLERANCE * float(largest))


def left_out(lacked: Mapping[str, str]) -> list[str]:
    return [f"{name} is left out, as revwrap lacks {feature}." for name, feature in lacked.items()]
