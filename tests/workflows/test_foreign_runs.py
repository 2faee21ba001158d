from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from revwrap.data.alignment_files import read_alignment
from revwrap.data.logs import read_chains
from revwrap.data.parameters import Parameters
from revwrap.errors import InputError
from revwrap.workflows.finished_runs import read_run
from revwrap.workflows.foreign_runs import ForeignRunSettings

RECORDED = Path(__file__).parent.parent / "data/recorded"
ALIGNMENT = RECORDED / "five.nex"
CYTB = "benchmarks/primates_and_galeopterus_cytb.nex"


def read(logs, alignment=ALIGNMENT, **settings):
    return read_run(logs, alignment, ForeignRunSettings(**settings), 10)


def edited(edit, logs="revbayes"):
    return [
        replace(c, values=edit(c.values), all_values=None) for c in read_chains(RECORDED / logs)
    ]


@pytest.mark.parametrize(
    ("logs", "model", "confirmed"),
    [
        ("revbayes", "HKY+G", True),
        ("mrbayes", "GTR+I+G", True),
        ("revbayes/stochastic.var", "HKY+G", False),
    ],
)
def test_recorded_runs_are_read_as_their_models(logs, model, confirmed):
    reading = read(RECORDED / logs)
    assert (reading.posterior.analysis.name, reading.confirmed) == (model, confirmed)
    assert ("unconfirmed" in reading.confirmation) != confirmed


def test_one_changed_base_shows_that_it_is_another_alignment():
    alignment = read_alignment(ALIGNMENT)
    codes = alignment.codes.copy()
    codes[0, np.flatnonzero((codes == 1).all(axis=0))[0]] = 2
    with pytest.raises(InputError, match="is not the run's alignment"):
        read(RECORDED / "revbayes", replace(alignment, codes=codes))


def test_an_unknown_name_is_refused_until_it_is_mapped():
    chains = edited(lambda values: values.rename(columns={"shape": "g"}))
    with pytest.raises(InputError, match=r"not recognised \(g\).*--column"):
        read(chains)
    assert read(chains, column=["alpha=g"]).confirmed
    with pytest.raises(InputError, match="which that parameter cannot be"):
        read(chains, column=["alpha=Likelihood"])


def test_fixed_parameters_can_be_supplied(tmp_path):
    one_sample = [read_chains(RECORDED / "revbayes")[0].take(slice(1))]
    shape = float(one_sample[0].values.pop("shape").iloc[0])
    with pytest.raises(InputError, match=r"fixed alpha or p_invariant.*--params"):
        read(one_sample)
    (tmp_path / "fixed.toml").write_text(f"alpha = {shape}")
    for params in (tmp_path / "fixed.toml", Parameters(alpha=shape)):
        assert read(one_sample, params=params).posterior.analysis.name == "HKY+G"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda values: values.assign(part_rate=values["kappa"] / 2),
            r"not recognised \(part_rate",
        ),
        (lambda values: values.drop(columns="kappa"), "lacks the exchangeabilities"),
    ],
)
def test_with_no_likelihood_only_a_plain_and_complete_log_will_do(edit, message):
    with pytest.raises(InputError, match=message):
        read(edited(edit, "revbayes/stochastic.var"))


def test_a_run_without_trees_needs_its_fixed_tree():
    chain = read_chains(RECORDED / "revbayes")[0].take(slice(1))
    with pytest.raises(InputError, match="--tree"):
        read([replace(chain, trees=None)])
    assert read([replace(chain, trees=None)], tree=chain.trees[0]).confirmed


@pytest.mark.parametrize(
    ("logs", "alignment", "model", "confirmed"),
    [
        ("paper_layout", "cells/iid208_epi192_d2.fasta", "GTR+G", False),
        ("revbayes_2019_primates_GTRGI", CYTB, "GTR+I+G", True),
        ("revbayes_tutorial_combined", CYTB, "GTR", True),
    ],
)
def test_real_runs(real_data, logs, alignment, model, confirmed):
    reading = read(real_data / "logs" / logs, real_data / alignment)
    assert (reading.posterior.analysis.name, reading.confirmed) == (model, confirmed)


@pytest.mark.parametrize(
    ("logs", "alignment", "message"),
    [
        (
            "revbayes_tutorial_combined",
            CYTB.replace(".nex", ".other_version.nex"),
            "not the run's al",
        ),
        ("revbayes_2019_primates_GTRGI", "benchmarks/primates_cytb.nex", "not the run's alignment"),
        ("beast2_primates", "benchmarks/primate-mtDNA.nex", "partitions 1stpos.*--partitions"),
    ],
)
def test_real_runs_of_something_else(real_data, logs, alignment, message):
    with pytest.raises(InputError, match=message):
        read(real_data / "logs" / logs, real_data / alignment)
