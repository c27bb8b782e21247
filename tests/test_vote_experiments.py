import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from companion import SCSVM, bounds, datasets
from companion._paths import DATA
from companion.experiments import certificates, talk_table
from companion.kernels import squared_distances


def test_every_row_has_its_printed_size_and_its_categories():
    table = talk_table.printed_table()
    assert len(table) == 22
    for name, row in table.iterrows():
        assert datasets.load(name)[0].shape == (row.n_train + row.n_test, row.n_features)
        if not name.startswith("mnist"):
            kinds = pd.read_csv(DATA / f"{name}.csv.gz", nrows=50).dtypes
            words = [i for i, kind in enumerate(kinds) if kind.kind not in "if"]
            assert words == talk_table._CATEGORIES.get(name, [])


@pytest.mark.parametrize("scale_on_test", [False, True])
def test_scaling_sees_one_side_only(scale_on_test):
    X, y = datasets.load("credit")
    order = np.random.default_rng(0).permutation(len(y))
    changed = X.copy()
    changed[order[:353] if scale_on_test else order[353:]] += 1
    splits = (talk_table.split(rows, y, 0, "credit", scale_on_test) for rows in (X, changed))
    before, after = (s.X_test if scale_on_test else s.X for s in splits)
    np.testing.assert_array_equal(before, after)
    assert squared_distances(before, before).mean() == pytest.approx(1)


def test_the_protocol_matches_plain_estimators():
    data = talk_table.split(*datasets.load("heart"), 0, "heart")
    grid = talk_table.Grid((0.5, 2), (0.1, 1), (10,), (1, 10), folds=3, folds_used=3)
    choices = talk_table.choose(data, grid)
    search = GridSearchCV(SVC(), {"gamma": grid.widths, "C": grid.svm_Cs}, cv=3).fit(*data[:2])
    assert choices["SVM"].error == pytest.approx(1 - search.best_score_)
    for name, error in talk_table.score(data, choices).items():
        *_, width, box, C = choices[name]
        model = SCSVM(gamma=width, margin=1 / (151 * box), C=C) if box else SVC(gamma=width, C=C)
        assert error == pytest.approx(1 - model.fit(*data[:2]).score(data.X_test, data.y_test))


def test_the_search_pays_for_every_choice():
    data = talk_table.split(*datasets.load("breastw"), 0, "breastw", scale_on_test=True)
    found = certificates.certify(data, [0.5, 0.7, 1], [0.1, 0.2], delta=0.05)
    assert len(found) == 5 * 3 * 3
    row = found.loc[found["committee"].idxmin()]
    C = None if np.isnan(row.C) else row.C
    kernel = certificates.SIMILARITIES[row.similarity]
    model = SCSVM(kernel=kernel, margin=row.margin, C=C, delta=0.05 / 5).fit(*data[:2])
    assert row.error < row.committee == pytest.approx(model.bound_, abs=1e-4)
    assert row.aligned == bounds.aligned_bound(row.loss, 343, row.margin, 0.05 / 5 / 3)
    catoni = bounds.catoni_bound(row.loss, row.KL, 343, row.margin, [0.1, 0.2], 0.05 / 30)
    assert row.Catoni == pytest.approx(catoni.min())


def test_the_best_waveform_rule_has_the_known_risk():
    X, y = datasets.load("waveform")
    assert np.mean(talk_table.best_waveform_rule(X) != y) == pytest.approx(0.075, abs=0.009)


def test_unsuitable_data_is_named():
    with pytest.raises(ValueError, match="did you mean 'sonar'"):
        talk_table.printed_table(["sonr"])
    for name in ("boston", "english-spanish"):
        with pytest.raises(ValueError, match="two classes"):
            talk_table.split(*datasets.load(name), 0)
