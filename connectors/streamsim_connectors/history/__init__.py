"""The past of series, from a file or from Prometheus, for a warm start or a backtest."""
