"""The two sides of the SVM sweep, and their table."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.speed.harness import CORES
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.methods.signature_svm import sweep
from omicast.methods.signature_svm.method import SignatureSvm
from omicast.simulate.studies import draw_studies, paper_layout
from omicast.stats import svm
from omicast.stats.folds import inner_folds
from omicast.steps.batch_correction import BatchCorrection
from omicast.steps.prepare import Prepare
from omicast.steps.scaling import Standardise
from omicast.steps.selection import AnovaSelection, by_rank

OPTIONS, CLASSES = SignatureSvm(preset="paper"), 6


def cohort(values, codes, batches=()):
    count, genes = values.shape
    layer = Layer(values, np.strings.mod("G%05d", np.arange(genes)), "expression", np.ones(count, bool))
    outcome = Outcome("y", "class", codes.astype(float), np.zeros(count, bool), tuple("ABCDEF"))
    return Data({"x": layer}, np.arange(count), batches=np.array(batches, np.str_)), outcome


def write_table(path, step):
    drawn = draw_studies(paper_layout(), 2782, effect=0.6)
    rows, codes = np.arange(1260) % 3 > 0, np.unique(drawn.labels, return_inverse=True)[1]
    data, outcome = cohort(drawn.values[rows], codes[rows], drawn.studies[rows])
    values = BatchCorrection().fit_transform(Prepare().fit_transform(data, outcome), outcome).matrix()
    pd.DataFrame(values, codes[rows])[::step].to_csv(path, sep="\t", float_format="%.4f")


def read(path, folds):
    table = pd.read_csv(path, sep="\t", index_col=0)
    codes = table.index.to_numpy()
    return np.ascontiguousarray(table, np.float32), codes, inner_folds(np.arange(len(codes)), codes, 10, 0)[:folds]


def auc(decisions, codes):
    return sweep.multiclass_auc(*sweep.ordered_pairs(svm.couple(decisions, CLASSES), np.eye(CLASSES)[codes]))


def decide(training, codes, test):
    return sweep.decisions(training, svm.one_against_one(codes, CLASSES), test, OPTIONS.gene_counts, OPTIONS.costs)


def shared_kernels(path, folds):
    values, codes, splits = read(path, folds)
    data, outcome = cohort(values, codes)

    def sCORES(split):
        (train, test), known = map(data.take, split), outcome.take(split[0])
        for step in (AnovaSelection(OPTIONS.gene_counts[-1]), Standardise()):
            train, test = step.fit_transform(train, known), step.transform(test)
        points, new = sweep.Points(train.matrix()[:, by_rank(train)], known.codes), test.matrix()[:, by_rank(test)]
        return [auc(decide(*sweep.balanced(points, one, 0), new), codes[split[1]]) for one in OPTIONS.strategies]

    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        return np.mean(list(pool.map(sCORES, splits)), axis=0)


class Ranked(TransformerMixin, BaseEstimator):
    def fit(self, x, y):
        self.order_ = np.argsort(-f_classif(x.astype(np.float64), y)[0])[: OPTIONS.gene_counts[-1]]
        return self

    def transform(self, x):
        return x[:, self.order_]


class Balanced(BaseEstimator):
    def __init__(self, strategy="unchanged", genes=1, cost=1.0):
        self.strategy, self.genes, self.cost = strategy, genes, cost

    def fit(self, x, y):
        x, y = sweep.balanced(sweep.Points(x, y), self.strategy, 0)
        self.svc_ = SVC(C=self.cost, gamma="auto", decision_function_shape="ovo").fit(x[:, : self.genes], y)
        return self

    def score(self, x, y):
        return auc(self.svc_.decision_function(x[:, : self.genes]), y)


def grid_search(path, folds):
    values, codes, splits = read(path, folds)
    grid = {"strategy": OPTIONS.strategies, "genes": OPTIONS.gene_counts, "cost": OPTIONS.costs}
    steps = make_pipeline(Ranked(), StandardScaler(), Balanced())
    search = GridSearchCV(steps, {f"balanced__{k}": v for k, v in grid.items()}, cv=splits, n_jobs=CORES, refit=False)
    # Its grid runs over the names in alphabetical order.
    return search.fit(values, codes).cv_results_["mean_test_score"].reshape(len(OPTIONS.costs), 10, 3).T
