import numpy as np
import pandas as pd
import pytest
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel, BertTokenizerFast

import graphken as gk
from graphken.estimators.evaluation import measures
from graphken.nn.networks.sentences import SentenceEncoder
from tests.samples import planted

TOPICS = {
    "c0": "dog cat horse rabbit sheep goat tiger zebra",
    "c1": "bread soup cheese pasta salad rice cake butter",
    "c2": "violin piano guitar drum flute cello trumpet harp",
    "c3": "train truck bus tram lorry van scooter taxi",
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """An encoder with random weights, so that no test needs a download."""
    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *" ".join(TOPICS.values()).split()]
    BertTokenizerFast(vocab={word: place for place, word in enumerate(words)}).save_pretrained(folder)
    BertModel(
        BertConfig(
            vocab_size=40,
            hidden_size=48,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=48,
            initializer_range=0.1,
        )
    ).save_pretrained(folder)
    return str(folder)


def graph_with_text(homophily=0.85):
    sample, rng = planted((60,) * 4, homophily=homophily), np.random.default_rng(0)
    words = [" ".join(rng.choice(TOPICS[name].split(), 2)) for name in sample.truth]
    return gk.read_graph(sample.nodes[["id", "label"]].assign(about=words), sample.edges, text="about"), sample.truth


def test_texts_are_encoded_once_and_a_tuned_model_reloads(tiny, tmp_path, monkeypatch):
    graph, truth = graph_with_text()
    model = gk.NodeClassifier(text_encoder=tiny, tune_text=5).fit(graph)
    assert model.result_.summary["features"] == {"text about": 48}
    assert measures(model.result_, truth)["accuracy"] > 0.8
    model.save(tmp_path / "model")
    monkeypatch.setattr(SentenceTransformer, "encode", None)
    pd.testing.assert_frame_equal(gk.load(tmp_path / "model").predict(graph).table, model.result_.table)


def test_tuning_brings_linked_texts_together(tiny):
    graph, gaps = graph_with_text()[0], []
    for steps in (0, 150):
        encoder, column = SentenceEncoder(tiny, steps, 0), graph.nodes.columns["about"]
        vectors = encoder.transform(column, encoder.fit(column, graph.adjacency()))
        cosines = np.corrcoef(vectors - vectors.mean(0))
        gaps.append(cosines[graph.edges.sources, graph.edges.targets].mean() - cosines.mean())
    assert gaps[1] > 1.1 * gaps[0]


def test_minilm_knows_what_words_mean():
    graph, truth = graph_with_text(homophily=0)
    try:
        result = gk.NodeClassifier(text_encoder="sentence-transformers/all-MiniLM-L6-v2").fit_predict(graph)
    except gk.InputError as error:
        if "Cannot load the text encoder" not in str(error):
            raise
        pytest.skip("the model hub cannot be reached")
    assert min(measures(result, truth)[name] for name in ("accuracy", "auroc")) > 0.95


def test_refusals(tiny, tmp_path):
    for model, message in (
        (gk.NodeClassifier(text_encoder=tiny), "Name one with --text"),
        (gk.NodeClassifier(tune_text=3), "needs a --text-encoder"),
    ):
        with pytest.raises(gk.InputError, match=message):
            model.fit(planted().graph())
    with pytest.raises(gk.InputError, match="Cannot load the text encoder"):
        gk.NodeClassifier(text_encoder=str(tmp_path)).fit(graph_with_text()[0])
