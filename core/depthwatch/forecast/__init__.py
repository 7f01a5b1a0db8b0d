"""Forecasts with autoregressive trees."""

from depthwatch.forecast._backtest import backtest
from depthwatch.forecast._pipeline import art_forecast
from depthwatch.forecast.results import Accuracy, Backtest, Forecast, SeriesBacktest, SeriesForecast, as_share
from depthwatch.forecast.tree import Leaf, Split, Term, Tree

__all__ = [
    "Accuracy",
    "Backtest",
    "Forecast",
    "Leaf",
    "SeriesBacktest",
    "SeriesForecast",
    "Split",
    "Term",
    "Tree",
    "art_forecast",
    "as_share",
    "backtest",
]
