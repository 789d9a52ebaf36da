"""A user's own trained GIN under a guard: does the promise hold, and does a flag mean an unreliable prediction?"""

from functools import partial

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Batch

import graphken as gk
from benchmarks.data import graph_sets, pairs
from benchmarks.harness.jobs import Job
from benchmarks.peers import pyg_gin

EPOCHS = 30
GUARDS = {"auto": {}, "auto, one by one": {"one_by_one": True}, "aagod": {"method": "aagod"}}


def guards(model):
    yield from (
        (f"{name}, on the model", gk.Guard(model, from_smiles=pyg_gin.featurise, **own)) for name, own in GUARDS.items()
    )
    yield "auto, one by one, no model", gk.Guard(one_by_one=True)


def promise(seed):
    """BBBP is familiar and BACE strange. Each model meets five draws of its calibration and test molecules."""
    known, rng, rows = pairs.load("BBBP"), np.random.default_rng(seed), []
    training, rest = np.split(rng.permutation(known.readable), [1400])
    model = pyg_gin.trained(known.smiles[training], known.labels.codes[training], EPOCHS)
    for _ in range(5):
        calibration, test = (known.smiles[part].tolist() for part in np.array_split(rng.permutation(rest), 2))
        strangers = pairs.load("BACE").smiles.sample(len(test), random_state=rng).tolist()
        strange = np.arange(2 * len(test)) >= len(test)
        for name, guard in guards(model):
            table = guard.fit(known.smiles[training], calibration).predict(test + strangers).table
            flags = {
                "False flags": table["unknown"][~strange].mean(),
                "Strangers found": table["unknown"][strange].mean(),
            }
            rows.append({"guard": name, "AUROC": roc_auc_score(strange, table["score"].to_numpy()), **flags})
    return rows


def reliability(seed):
    """A random fifth of Lipophilicity's scaffolds is new. A tenth of the other molecules calibrates."""
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    data, rng, rows = pd.read_csv(graph_sets.path_of("Lipophilicity")), np.random.default_rng(seed), []
    scaffolds = pd.factorize(data["smiles"].map(MurckoScaffoldSmiles))[0]
    is_new = (rng.random(scaffolds.max() + 1) < 0.2)[scaffolds]
    new, calibration = data[is_new], data[~is_new].sample(frac=0.1, random_state=rng)
    training = data[~is_new].drop(calibration.index)
    model = pyg_gin.trained(training["smiles"], training["exp"].to_numpy(copy=True), 2 * EPOCHS)
    with torch.no_grad():
        errors = np.abs(
            model.run(Batch.from_data_list(list(map(pyg_gin.featurise, new["smiles"]))))[:, 0].numpy() - new["exp"]
        )
    for name, guard in guards(model):
        p = guard.fit(training["smiles"], calibration["smiles"]).predict(new["smiles"]).table["p_value"]
        deciles = pd.qcut(p.rank(method="first"), 10, labels=False).to_numpy() + 1
        rows += [
            {"guard": name, "decile": decile, "error": error}
            for decile, error in errors.groupby(deciles).mean().items()
        ]
    return rows


def run(study, seed):
    torch.manual_seed(seed)
    return {"promise": promise, "reliability": reliability}[study](seed)


def jobs(options):
    for seed in range(options.draws or 3):
        for study in ("promise", "reliability"):
            yield Job({"study": study, "seed": seed}, partial(run, study, seed))


def tables(frame):
    flags = frame[frame["study"] == "promise"].groupby("guard", sort=False)[["AUROC", "False flags", "Strangers found"]]
    errors = frame.pivot_table("error", "guard", "decile", sort=False).rename(columns=int)
    return {"guarded": flags.mean() * 100, "reliability": errors.map("{:.2f}".format)}
