"""Metrics and numbers as the report says them."""

from omicast.evaluation.scores import Metric

METRIC_NAMES = {
    "auc": "AUC",
    "pr_auc": "PR AUC",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_weighted": "weighted F1",
    "mcc": "MCC",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "medae": "median absolute error",
    "c_index": "C-index",
    "partial_correlation": "partial correlation",
    "ibs": "integrated Brier score",
}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float, digits: int = 2) -> str:
    text = f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, digits) + 0.0:.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def with_interval(row: Metric) -> str:
    return f"{metric_name(row.metric)} {number(row.value)} (95% interval {number(row.low)} to {number(row.high)})"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
