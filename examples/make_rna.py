"""Write rna.fasta and rna.pairs.tsv: simulated sites and pairs, laid out as a folded RNA."""

from pathlib import Path

import numpy as np

import revwrap
from revwrap.data.alignment_files import write_fasta

HERE = Path(__file__).parent
STRUCTURE = (
    "....((((((((....(((((((((......)))))))))....(((((((..((((((.......))))))...)))))"
    "))....)))))))).........(((((((((...((((((((.....))))))))......(((((((...(((((((("
    "........))))))))..))))))).....((((((((.......))))))))....))))))))).............."
)

opened, pairs = [], []
for column, symbol in enumerate(STRUCTURE):
    if symbol == "(":
        opened.append(column)
    elif symbol == ")":
        pairs.append((opened.pop(), column))
pairs.sort()
loops = [column for column, symbol in enumerate(STRUCTURE) if symbol == "."]
simulated = revwrap.simulate(
    HERE / "tree.tre",
    params=HERE / "parameters.toml",
    n_iid=len(loops),
    n_epi=2 * len(pairs),
    seed=1,
    engine="native",
).alignment
write_fasta(simulated.take(np.argsort([*loops, *np.ravel(pairs)])), HERE / "rna.fasta")
(HERE / "rna.pairs.tsv").write_text("i\tj\n" + "".join(f"{i + 1}\t{j + 1}\n" for i, j in pairs))
