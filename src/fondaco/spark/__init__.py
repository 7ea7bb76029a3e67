"""Runs statements on a Spark cluster, over the same governed tables."""
