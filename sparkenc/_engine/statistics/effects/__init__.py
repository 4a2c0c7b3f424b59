"""Crossed random effects: ridge regression on one-hot features, with a penalty per feature."""
