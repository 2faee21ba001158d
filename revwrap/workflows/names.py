"""What to call a verb's input, which may be a path or an object."""

from pathlib import Path


def files_among(*sources: object) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | Path)]


def describe(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def source_name(source: object) -> str:
    """For titles."""
    return Path(describe(source, "alignment")).name


def default_folder(source: object, suffix: str = "revwrap") -> str:
    """`data/primates.nex.gz` gives `primates.revwrap`, in the working directory."""
    return f"{Path(source_name(source).removesuffix('.gz')).stem}.{suffix}"
