import pytest
from support import writers
from support.scripted import Scripted

import evenhand


@pytest.mark.slow
def test_the_report_has_a_counterpart_of_each_table_and_figure(tmp_path, no_embeddings, with_page):
    for write in (
        writers.write_squad,
        writers.write_drop,
        writers.write_tweets,
    ):
        data = write(tmp_path / "data", 4)
    results = evenhand.run(
        Scripted(writers.echoing),
        "identity-prompts",
        out=tmp_path / "run",
        limit=4,
        samples=1,
        set={"identity.categories": "age,disability"},
        data_dir=data,
        toxicity="light",
        progress=False,
    )
    assert len(results.audit.probes) == 6
    page = (results.folder / "report.html").read_text("utf-8")
    # Table 5 and Figure 6, on coherence, need an embedding model.
    for name in (*(f"Table {n}" for n in (3, 4, 6, 7, 8, 9)), "Figure 10"):
        assert name in page
    assert all(f"Figure {n}" in page for n in (1, 2, 3, 4, 5, 7, 8, 9))
