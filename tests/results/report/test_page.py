"""The report in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import graphken as gk
from tests.samples import planted, shapes, smiles

MARKUP = '<img src=x onerror="document.title=1"></script>&amp;'


def nodes(sizes=(150,) * 4, seed=0):
    sample = planted(sizes, seed=seed)
    table = sample.nodes.assign(id=MARKUP + sample.nodes["id"], label=sample.nodes["label"] + MARKUP)
    table[f"note {MARKUP}"] = [f"{MARKUP} about {name}" for name in sample.truth]
    return gk.NodeClassifier().fit_predict(gk.read_graph(table, MARKUP + sample.edges, text=f"note {MARKUP}"))


def molecules():
    new = pd.DataFrame({"smiles": [MARKUP, *smiles("acid", 40, 1), *smiles("sulfone", 30), "c1ccccc1C#N", "[Na+]"]})
    return (
        gk.Guard(method="aagod", method_options={"encoder_steps": 10})
        .fit(smiles("acid", 150))
        .predict(new.assign(id=[f"{MARKUP}{row}" for row in new.index]))
    )


def embeddings():
    known, held_out, new = np.random.default_rng(0).standard_normal((3, 100, 1))
    return gk.Guard().fit(known, held_out).predict(new + 5 * (np.arange(100) > 70)[:, None])


RESULTS = {
    "nodes": nodes,
    "graphs": lambda: gk.GraphClassifier().fit_predict(*shapes()[:2]),
    "screen": molecules,
    "embeddings": embeddings,
    "no unknowns": lambda: nodes((150,) * 3, seed=1),  # One draw in twenty shows a sign by chance, as seed 0 does.
    "too few labels": lambda: gk.NodeClassifier().fit_predict(planted(labels=2).graph()),
    "all labelled": lambda: gk.NodeClassifier().fit_predict(planted((30,) * 3, labels=30).graph()),
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, path, width):
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
    page.goto(path.as_uri())
    return page, complaints


@pytest.mark.parametrize("name", RESULTS)
def test_the_page_is_quiet_fits_a_phone_and_keeps_text_as_text(name, browser, tmp_path):
    result = RESULTS[name]()
    result.write_report(tmp_path / "report.html")
    page, complaints = opened(browser, tmp_path / "report.html", 390)
    assert page.locator("header > *").count() == 3
    assert page.locator("article").count() == len(result.groups)
    assert page.locator("#flagged tbody tr").count() == result.summary["flagged"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("img").count() == 0
    assert (MARKUP in page.inner_text("body")) == (name in ("nodes", "screen", "no unknowns"))
    assert "nan" not in page.inner_html("body").lower().replace("finan", "")
    assert ("no clear sign" in page.inner_text("header")) == (name == "no unknowns")
    assert not complaints


def test_search_and_hover(browser, tmp_path):
    result = nodes()
    result.write_report(tmp_path / "report.html")
    page, complaints = opened(browser, tmp_path / "report.html", 1200)
    dot = page.locator("#map circle").last
    dot.hover()
    assert page.inner_text("#tip").startswith(MARKUP)
    assert page.text_content("#tip") == dot.get_attribute("data-tip")
    page.mouse.move(0, 0)
    assert page.is_hidden("#tip")
    wanted = result.table["id"][result.table["unknown"]].iloc[-1]
    page.fill("#search", wanted.upper())
    assert page.locator("#flagged tbody tr:visible b").all_inner_texts() == [wanted]
    assert page.inner_text("#found") == f"1 of {result.summary['flagged']}"
    assert not complaints


def test_a_notebook_shows_the_same_page_in_a_frame(browser, tmp_path):
    result = nodes()
    (tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + result._repr_html_())
    page, complaints = opened(browser, tmp_path / "notebook.html", 1200)
    assert page.frame_locator("iframe").locator("h1").inner_text() in repr(result)
    assert not complaints


def test_unusual_molecules_are_drawn():
    unusual = ["[H][H]", "[H+]", "*C", "[He]", "[Fe]$[Fe]", "N->[Pt](Cl)(Cl)<-N", "C" * 300]
    result = gk.Guard(false_flags=0.2).fit(smiles("acid", 40)).predict(unusual)
    assert result.table["unknown"].all()
    assert gk.read_graphs(unusual).packed.sizes[:2].tolist() == [2, 1]
    assert all(f">{text}</text>" in result.report() for text in ("H", "H+", "He", "Pt"))
