"""spmv-jit rank against NetworkX's scores, on files that NetworkX and pandas write themselves."""

import csv
import io
import re
import subprocess

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy


def tool(*arguments):
    return subprocess.run(["spmv-jit", *arguments, "--jit=off"], capture_output=True, text=True)


def assert_ranks_as(graph, *arguments, weight="weight"):
    done = tool("rank", *arguments, "--tolerance=1e-12", "--output=-")
    assert (done.returncode, done.stderr) == (0, "")
    scores = {row["node"]: float(row["score"]) for row in csv.DictReader(io.StringIO(done.stdout))}
    expected = nx.pagerank(graph, weight=weight, tol=1e-13, max_iter=1000)
    assert scores == pytest.approx({str(node): s for node, s in expected.items()}, abs=1e-9)


def random_graph(name):
    """Returns a directed graph with more edges than the tool samples, and no lone nodes."""
    random = np.random.default_rng(1)
    graph = nx.DiGraph()
    for u, v in nx.gnm_random_graph(20, 70, seed=1, directed=True).edges:
        graph.add_edge(name(u), name(v), weight=np.float64(random.integers(1, 40) / 4))
    return graph


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[int, "n{}".format], ids=["numbered", "named"])
def graph(request):
    return random_graph(request.param)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";", "|"])
def test_networkx_edge_lists(graph, delimiter):
    nx.write_edgelist(graph, "g", delimiter=delimiter, data=False)
    assert_ranks_as(graph, "g", weight=None)
    nx.write_weighted_edgelist(graph, "g.gz", delimiter=delimiter)
    assert_ranks_as(graph, "g.gz")
    for u, v in list(graph.edges)[::3]:
        graph[u][v].clear()
    for u, v in list(graph.edges)[::2]:
        graph[u][v]["note"] = {"weight": "it's a, b; c"}
    nx.write_edgelist(graph, "g", delimiter=delimiter)
    assert_ranks_as(graph, "g")


def test_networkx_undirected_multigraph(graph):
    multigraph = nx.MultiGraph([*graph.edges(data=True), (next(iter(graph)),) * 2])
    nx.write_edgelist(multigraph, "g")
    assert_ranks_as(multigraph, "g", "--undirected")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False},
        {"index": False, "header": False},
        {"index": False, "header": ["who", "whom", "strength"]},
        {"header": [0, 1, 2]},
        {"index_label": False},
        {"index_label": "row"},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t", "decimal": ","},
        {"sep": "|"},
        {"sep": " ", "index": False},
        {"quoting": csv.QUOTE_ALL},
        {"columns": ["weight", "target", "source"]},
        {"compression": "zip"},
    ],
    ids=str,
)
def test_pandas_tables(graph, options):
    nx.to_pandas_edgelist(graph).to_csv("g", **options)
    assert_ranks_as(graph, "g")


@pytest.mark.parametrize("sep", [",", "\t", ";", "|", " "])
def test_pandas_quotes_awkward_names(sep):
    graph = random_graph('Lée, "J" | {}; x'.format)
    nx.to_pandas_edgelist(graph).assign(when=pd.Timestamp(2024, 1, 2, 3)).to_csv("g", sep=sep)
    assert_ranks_as(graph, "g")


def test_numpy_writes_its_titles_as_a_comment():
    graph = random_graph(int)
    rows = [(v, u, day) for day, (u, v) in enumerate(graph.edges)]
    np.savetxt("g", rows, fmt="%d", header="dst src day")
    assert_ranks_as(graph, "g", weight=None)


def test_fields_settle_what_the_titles_do_not(graph):
    table = nx.to_pandas_edgelist(graph, "p", "q").rename(columns={"weight": "w"})
    table.assign(x=1)[["p", "q", "x", "w"]].to_csv("g")
    assert "--fields" in tool("rank", "g").stderr
    assert_ranks_as(graph, "g", "--fields=p,q,w")
    assert_ranks_as(graph.reverse(), "g", "--fields=3,2", weight=None)


@pytest.mark.parametrize(
    "write",
    [
        nx.write_adjlist,
        nx.write_multiline_adjlist,
        lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
        lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)),
        lambda graph, path: nx.write_edgelist(nx.grid_2d_graph(3, 3), path),
        lambda graph, path: nx.write_edgelist(nx.davis_southern_women_graph(), path),
    ],
)
def test_what_is_not_a_list_of_edges_is_refused(graph, write):
    write(graph, "g")
    done = tool("rank", "g")
    assert (done.returncode, done.stdout) == (1, "")
    assert "--fields" in done.stderr


def convert_as_advised(path, name):
    """Runs the line of Python that the tool's error gives."""
    message = tool("rank", path).stderr
    assert f"{path} is in {name}" in message
    advice = re.search(r"in Python with (.*\))( if it|$)", message).group(1)
    exec(advice, {"networkx": nx, "scipy": scipy, "FILE": path, "VARIABLE": "A"})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("Pajek", nx.write_pajek),
        ("GraphML", nx.write_graphml),
        ("GEXF", nx.write_gexf),
        ("GML", nx.write_gml),
    ],
)
def test_the_advice_converts_a_graph(name, write):
    graph = random_graph("node {}".format)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = float(attributes["weight"])
    write(graph, "g")
    convert_as_advised("g", name)
    assert_ranks_as(graph, "a.tsv")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "path", "write"),
    [
        ("NumPy's .npz", "a.npz", scipy.sparse.save_npz),
        ("MATLAB's .mat", "a.mat", lambda path, A: scipy.io.savemat(path, {"A": A})),
        ("Rutherford-Boeing", "a.rua", scipy.io.hb_write),
    ],
)
def test_the_advice_converts_a_matrix(name, path, write):
    graph = nx.convert_node_labels_to_integers(random_graph(int), first_label=1)
    write(path, nx.to_scipy_sparse_array(graph, format="csc"))
    convert_as_advised(path, name)
    assert_ranks_as(graph, "a.mtx")


def test_columns_of_numbers_are_vectors():
    A, x = np.array([[1.0, 0], [2, 3]]), np.array([0.1, -7])
    scipy.io.mmwrite("a.mtx", A)
    np.savetxt("numpy", x, header="x")
    pd.Series(x, name="x").to_csv("pandas", index=False)
    pd.Series(x).to_csv("indexed")
    pd.Series(x, name="x").to_csv("quoted", quoting=csv.QUOTE_ALL, sep=";", decimal=",")
    for path in ["numpy", "pandas", "indexed", "quoted"]:
        y = tool("run", "a.mtx", "--x", path, "--output=-").stdout.split()[-2:]
        assert np.array(y, dtype=float) == pytest.approx(A @ x)
